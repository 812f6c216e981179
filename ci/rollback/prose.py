"""Find the sentences in which a commit message says that it reverts or relands something.

Each pattern is bounded, and looks at a bounded window, so the time is linear in the text.
"""

import itertools
import re

from wheelyard.ci.rollback import references
from wheelyard.ci.rollback.references import Kind, Reference

UNDO = (
    r"(?:revert(?:s|ed|ing)?|reversion|reversal|roll(?:s|ed|ing)?[\s-]?back(?:s|ed)?"
    r"|back(?:s|ed|ing)?[\s-]?out|undo(?:es|ing)?)"
)
REDO = r"(?:re-?land(?:s|ed|ing)?|roll(?:s|ed|ing)?[\s-]?f(?:orwar|w)d|un-?revert(?:s|ing)?)"
VAGUE_REDO = (
    r"(?:re-?(?:appl(?:y|ies|ying)|(?:submit|commit)(?:s|ting)?|submission|do(?:ing)?"
    r"|introduc(?:e|es|ing)|instat(?:e|es|ing)))"
)
"""These are everyday words too, so they count only with a target."""
ADVERB = (
    r"(?:\w{3,14}ly|partial|temp(?:orary)?|automat(?:ed|ic)|auto|manual|clean|full|complete"
    r"|speculative|selective|straight|simple|pure|exact|direct|emergency|g4|git|also|just|now|only)"
)

Statements = dict[Kind, list[Reference]]
"""The kinds that a text announces, each with its targets. Only a reland can have none."""

_WINDOW = 240
_MAX_LEAD_LENGTH = 70
_MAX_CANDIDATES = 200


def regex(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.VERBOSE)


_VERB = regex(rf"(?<![\w/.])(?:(?P<undo>{UNDO})|(?P<redo>{REDO})|{VAGUE_REDO})(?![\w/]|-\w)")

# Between the verb and its target: "(part of) commit", or "the timeout change made in".
_FILLER = r"""(?:of|the|this|these|that|both|two|three|all|some|most|a|parts?|portions?|half|rest
    |following|previous|recent|original|merge|merged|git|github|commits?|changes?|changesets?|cl
    |patch(?:es)?|revisions?|prs?|pull|requests?|partially|partly|temporarily|for\snow)\b"""
_OTHER_TOPIC = r"""(?:(?<!changes\s)(?<!change\s)to|due|because|until|since|as|after|before
    |while|when|so|but|and|see|for|per
    |fixes|closes|reported|found|discussed|described|mentioned|noted|seen|observed|suggested
    |requested|explained|tracked|caused|causes|breaks|broke|broken|fails|failed|fixed|issue|bug
    |failures?|it|reverts?|reverted|rollback)\b"""
_DIRECT_GAP = regex(
    rf"""(?:[ \t:(\[-]|\n(?!\n)|(?<=:)\n\n|[*•](?=\ )|{_FILLER}){{0,24}}?
         (?=(?-x:{references.REFERENCE.pattern}))"""
)
_LIST_INTRO = regex(r"\sthe\sfollowing\b[^.:\n]{0,100}(?:\n[^.:\n]{1,100})?(?=:\n)")
_DESCRIPTION = regex(
    rf"""(?:\s(?!{_OTHER_TOPIC})[^\s,;#]{{1,60}}(?<![.:!?])){{1,12}}?
         (?:\s(?:in|from|of|by)(?=\s)|\s(?=\())"""
)

_SENTENCE_END = re.compile(r"[.!?]\s+|\n\s*\n|\n\s*(?=[-*•A-Z\[]|\d[.)])")
_CLAUSE_END = regex(r"[,;:—]|\s-+\s|\b(?:so|therefore|thus|hence)\b")
_HYPOTHESIS = regex(
    r"""\b(?:should|could|can|may|might|would|if|unless|whether|once|when|until|without|instead\ of
           |rather|avoid\w*|not|never|no|cannot|want\w*|plan\w*|tr(?:y|ied)|consider\w*|either|or
           |(?<!this\ )(?<!pr\ )(?<!commit\ )(?<!change\ )will|easy|easier|able|allows?|possible
           |then|later|future|follow-?\ ?up|tested|verified|confirmed|checked|validated|bisected
           |reproduced)\b
        |n't\b"""
)
_HYPOTHETICAL_OPENING = regex(
    r"""\W*(?:if|once|when|unless|todo|fixme|alternativ\w+|to\ (?:test|reproduce|repro|verify)
           |(?:\w+\ )?(?:plan|steps?|options?|workaround)\b[^:]{0,20}:|e\.?g|next|after\ this)\b"""
)
_HYPOTHETICAL_ENDING = regex(
    r"""\)?,?\s(?:(?:locally|once|later|if|did|does|would|was|were|had)(?:n't)?\b
           |in\ a\ (?:follow|later|separate)
           |fixe[sd]\ (?!\#)|(?:made|makes|helps?|resolve[sd](?!\ \#)|is\ not|isn't|seems)\b)"""
)

_DEFERRED = regex(r"(?:\s(?:it|this))?\s(?:after\s(?!fixing)|when|is|will|can|should|pr\b(?!\s\#))")

_START = r"(?:^\W*|^\d+[.)]\s*|[,;:—(\[\]]\s*|\s-+\s*|\b(?:so|therefore|thus|hence|and|but)\s+)"
_CHANGE = r"(?:pr|commit|change|cl|patch|diff|mr|pull\s+request)"
_THIS = rf"(?:(?:this|the)\s+(?:\w+\s+)?{_CHANGE}|this|it)"
_SPEAKER = r"(?:i|we|let'?s|let\s+us|please|for\s+now)"
_NOW = r"(?:\s+(?:need|have|had|decided|am\s+going|are\s+going)\s+to|'(?:m|re)\s+going\s+to)"
_ADVERBS = rf"(?:{ADVERB}\s+){{0,3}}$"

# Each form of the verb, and what must precede it for the sentence to be about this commit.
_LEADS = (
    (  # "This reverts"
        regex(r"(?:rolls|backs|[\w-]+s$)"),
        regex(rf"(?:{_START}|\b{_THIS}\s+(?:one\s+)?){_ADVERBS}"),
    ),
    (  # "By reverting"
        regex(r"[\w-]+ing"),
        regex(rf"(?:{_START}|\b(?:by|(?:i|we|{_THIS})(?:'m|'re|\s+am|\s+are|\s+is))\s+){_ADVERBS}"),
    ),
    (  # "Reverted"
        regex(r"(?:rolled|backed|[\w-]+ed$)"),
        regex(rf"(?:^\W*|\b{_THIS}\s+){_ADVERBS}"),
    ),
    (  # "Revert", or "This is a revert of"
        regex(r"\w+"),
        regex(
            rf"""(?: {_START}(?:(?:{ADVERB}\s+)?an?\s+)?
                   | \b{_SPEAKER}{_NOW}?\s+ | ^\W*(?:need|have)\s+to\s+
                   | \b{_THIS}(?:\s+will|\s+(?:is|aims|attempts)\s+to|\s+does\s+an?)?\s+
                   | \b{_THIS}(?:\s+is|'s)\s+(?:{ADVERB}\s+){{0,2}}(?:an?\s+)? ){_ADVERBS}"""
        ),
    ),
)
_PRONOUN = regex(
    r"""\b(?P<undo>revert(?:s|ing)?(?=\s(?:it|that\ (?:change|commit|pr))\b(?!\s(?:to|back)\b))
                  |back(?:s|ing)?(?=\sit\sout\b)|roll(?:s|ing)?(?=\sit\sback\b(?!\sto\b)))"""
)
_OBJECT = regex(r"\s(?:it(?:\s(?:out|back))?|that\s\w+)")
_SUBJECT = regex(r"(?:the\s\w+\s(?:in|from)\s)?(?:commit\s|pr\s(?=\#))?")
_PASSIVE_LIST = regex(
    r"""(?m:^)the\ following\ (?:commits|changes|prs)\ are\ (?:being\ )?(?:reverted|rolled\ back)
        [^.:]{0,100}:\n{1,2}[ \t]{0,8}(?:[-*•]\ )?"""
)
_RETRY = regex(
    r"""\b(?: (?:another|second|third|2nd|3rd|new|fresh|fixed|corrected)
              \ (?:take|go|shot|stab|try|attempt|version)\ (?:at|of|on|for)
            | (?:take|attempt|try)\ \#?(?:two|[2-9])\ (?:at|of|on|for)
            | re-?(?:open|tr[yi]|merg|creat|add|enabl|stor|viv|surrect|peat)(?:e?s|e|ing)?(?:\ of)?
            | bring(?:s|ing)?\ back | (?:same\ as|identical\ to|copy\ of) )\b"""
)
# A line with a reference alone, or after a word such as "Culprit:".
_OWN_LINE = regex(
    r"""(?m:^)[ \t]{0,8}(?:[-*•]\ )?
        (?:(?:(?:original|previous|offending|reverted|rolled[\ -]back)\ )?
           (?:prs?|pull\ requests?|commits?|changes?|cl|culprit|target|original|reverted)
           :\s{1,4})?"""
)
_OTHER_LIST = regex(
    r"\b(?:fix\w*|clos\w+|resolv\w+|see|related|refs?|issues?|bugs?|broke\w*|break\w*"
    r"|follow\w*.up)\b[^\n]{0,30}:\s*\Z"
)
_GIT_REVERT = re.compile(r"This\s(?=reverts\scommit\s[0-9a-f]{7})")


def find_statements(text: str) -> Statements:
    found: Statements = {}
    position = 0
    while verb := _VERB.search(text, position):
        named, position = _targets_after(text, verb.end())
        if (named or verb["redo"]) and _is_asserted(text, verb, position):
            found.setdefault(Kind.ROLLBACK if verb["undo"] else Kind.RELAND, []).extend(named)
    return found


def implied_targets(text: str) -> list[Reference]:
    """Find targets that do not follow their verb, as in "#12 broke the build, so revert it"."""
    if listed := _PASSIVE_LIST.search(text):
        return references.parse_list(text, listed.end())[0]
    for paragraph in map(str.strip, text.split("\n\n")):
        lead = _SUBJECT.match(paragraph)
        subject = references.REFERENCE.match(paragraph, lead.end() if lead else 0)
        pronoun = subject and _PRONOUN.search(paragraph, subject.end(), subject.end() + 2 * _WINDOW)
        if not (subject and pronoun):
            continue
        phrase = _OBJECT.match(paragraph, pronoun.end()) or pronoun
        if _is_asserted(paragraph, pronoun, phrase.end()):
            between = references.find_all(paragraph[subject.end() : pronoun.start()])
            if all(one.repo for one in between):  # Otherwise "it" is ambiguous.
                return [references.from_match(subject)]
    return []


def retried_targets(text: str) -> list[Reference]:
    """Find those of "another take at #12", which is a reland if the text mentions a rollback."""
    for words in itertools.islice(_RETRY.finditer(text), _MAX_CANDIDATES):
        gap = _DIRECT_GAP.match(text, words.end(), words.end() + _WINDOW)
        if gap and not is_hypothetical(text, words.start()):
            return references.parse_list(text, gap.end())[0]
    return []


def targets_on_own_lines(body: str) -> list[Reference]:
    """For a title that names none. A list under "Fixes:" or "See also:" is of something else."""
    for lead in itertools.islice(_OWN_LINE.finditer(body), _MAX_CANDIDATES):
        found, end = references.parse_list(body, lead.end())
        is_alone = body[end : end + 2].strip(" .")[:1] in ("", "\n", ":", "(", "-", '"')
        if found and is_alone:
            before = body[max(lead.start() - _WINDOW, 0) : lead.start()]
            is_wrapped = bool(re.search(r"[\w,]\n\Z", before)) and not lead[0].strip()
            return [] if is_wrapped or _OTHER_LIST.search(before) else found
    return []


def is_hypothetical(text: str, position: int) -> bool:
    """Whether the verb at `position` is part of a plan, a condition or a denial."""
    sentence = _sentence_before(text, position)
    clause = _CLAUSE_END.split(sentence)[-1]
    return bool(_HYPOTHETICAL_OPENING.match(sentence) or _HYPOTHESIS.search(clause))


def _targets_after(text: str, position: int) -> tuple[list[Reference], int]:
    limit = position + 2 * _WINDOW
    gap = _DIRECT_GAP.match(text, position, limit)
    for longer in (_LIST_INTRO, _DESCRIPTION):
        if gap is None and (words := longer.match(text, position, limit)):
            gap = None if "\n\n" in words[0] else _DIRECT_GAP.match(text, words.end(), limit)
    return references.parse_list(text, gap.end()) if gap else ([], position)


def _is_asserted(text: str, verb: re.Match[str], end: int) -> bool:
    """Whether the verb says what this commit does, and is not a quotation or a plan."""
    lead = _sentence_before(text, verb.start())
    if lead.endswith(('"', "'")) or lead.count('"') % 2:
        return False
    if _GIT_REVERT.match(text, max(verb.start() - 5, 0)):
        return True
    if not verb["undo"] and "ing" not in verb[0] and _DEFERRED.match(text, verb.end()):
        return False
    expected = next(pattern for form, pattern in _LEADS if form.match(verb[0]))
    if not expected.search(lead, max(len(lead) - _MAX_LEAD_LENGTH, 0)):
        return False
    return not (is_hypothetical(text, verb.start()) or _HYPOTHETICAL_ENDING.match(text, end))


def _sentence_before(text: str, position: int) -> str:
    # Include the verb's first letter, because a capital after a line break starts a sentence.
    return _SENTENCE_END.split(text[max(position - _WINDOW, 0) : position + 1])[-1][:-1]
