"""`classify`. The messages here and in `examples.jsonl` are invented, and model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelyard.ci.rollback import classifier, classify
from wheelyard.core.errors import UsageError

LINES = Path(__file__).with_name("examples.jsonl").read_text(encoding="utf-8").splitlines()
EXAMPLES = [json.loads(line) for line in LINES]
REPO = "acme/runtime"
URL = f"https://github.com/{REPO}"
A, B = "a1" * 20, "b2" * 20
GIT = f"This reverts commit {A}."


def classified(message, *patterns):
    verdict = classify(message, REPO, patterns)
    assert classify("\ufeff" + message.replace("\n", " \r\n"), REPO, patterns) == verdict
    return verdict.kind, [*verdict.prs, *verdict.commits]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda one: f"{one['id']}-{one['convention']}")
def test_each_example_also_with_a_bom_and_crlf(example):
    unix = example["message"].replace("\r\n", "\n")
    for message in (example["message"], "\ufeff" + unix.replace("\n", " \r\n") + "\r\n"):
        for repo in (example["repo"], example["repo"].upper()):
            verdict = classify(message, repo)
            assert vars(verdict) == {key: example[key] for key in ("kind", "prs", "commits")}


@pytest.mark.parametrize(
    ("message", "targets"),
    [
        # Titles.
        ('Revert "A (#1)" and "B (#2)" (#3)', [1, 2]),
        ('Revert "A (#1) (#2)" (#3)', [2]),
        ('[3.12] gh-90: Revert "gh-80: A (GH-1)" (GH-2) (#3)', [1]),
        ("Revert \u201cA (#1)\u201d (#2)", [1]),
        ("Revert 'A (#1)' (#2)", [1]),
        ('Revert "A very lo… (#2)\n\n…ng title (#1)"\n\n' + GIT, [1, A]),
        ('Revert "A very lo… (#2)\n\n' + GIT, [A]),
        ('Revert "A title that is\nwrapped (#1)"\n\n' + GIT, [1, A]),
        ('PR #2: Revert "PR #1: A"\n\n' + f"Imported from GitHub PR {URL}/pull/2", [1]),
        ('Partially revert "A (#1)" (#2)', [1]),
        ('Revert of "A (#1)"', [1]),
        ('Revert #1 "A" (#2)', [1]),
        (f'Revert {A[:9]} "A (#1)"\n\n{GIT}', [1, A]),
        ('Revert "Roll back the transaction when it fails (#1)"', [1]),
        ('Revert "A, second try (#1)"', [1]),
        ('Revert "[Reland] A (#1)"', [1]),
        ('Revert "Reapply styles on resize (#1)"', [1]),
        ('Revert^3 "A"\n\n' + GIT, [A]),
        ('Reapply "Revert "A (#1)""', [1]),
        ('Auto merge of #2 - dev:undo, r=me\n\nRevert "Auto merge of #1 - dev:a, r=me"', [1]),
        ("[Revert] A (#1) (#2)", [1]),
        ("MAINT: Revert gh-1 (#2)", [1]),
        ("[ci] Rollback PR 1", [1]),
        ("Revert PR#1", [1]),
        ("Undo #1 (#2)", [1]),
        ("Revert the timeout change from #1 (#2)", [1]),
        ("Revert changes introduced in #1 to fix #5", [1]),
        ("Fix the build by reverting #1 (#2)", [1]),
        ("Keep old names (reverts #1) (#2)", [1]),
        ("Revert a change due to #5", []),
        ("Revert A for now, will reland later (#2)\n\n" + GIT, [A]),
        ("Revert to the old parser (#2)\n\n" + GIT, [A]),
        (f"revert: A (#1)\n\n{GIT}\n\nPR Close #2", [1, A]),
        ("revert: A\n\nRefs: #5", []),
        (f"[1.2] Revert A (GH-2) (#3)\n\n{GIT}\n(cherry picked from commit {B})", [A]),
        ("Revert " + ", ".join(f"#{n}" for n in range(1000, 1200)), [*range(1000, 1200)]),
        ("Revert PRs 1, 2 and 3 (#4)", [1, 2, 3]),
        ("Revert PRs 1 and 2, 30 tests fail", [1, 2]),
        ('Automated cherry pick of #2: Revert "A (#1)"', [1]),
        # Bodies.
        ("Fix CI\n\nEffectively a revert of #1.", [1]),
        (f'Drop A\n\nCommit {A} ("A") hangs. There is no quick fix, so revert it.', [A]),
        ("Fix CI\n\nPR #1 is slow (other/x#5), so I'm backing it\nout.", [1]),
        (f"Revert two\n\nThe following commits are reverted:\n\n  {A} A\n  {B} B", [A, B]),
        ("Fix CI\n\nReverts the changes to `a.py` from #1.", [1]),
        (f"Fix CI\n\nThis reverts the following, which broke it:\n\n- {A} A\n- {B} B", [A, B]),
        (f"Revert A and B\n\nThis reverts commits {A} and\n{B}.", [A, B]),
        (f"Revert A\n\nThis reverts commit {A},\ncommit {B}.", [A, B]),
        (f"Revert A\n\nThis reverts the following commits:\n\n- {A} A (#1)\n- {B} B", [A, B]),
        (f"Revert A\n\nReverts:\n{URL}/pull/1\n{URL}/pull/2\n\nSee #5", [1, 2]),
        (f"Revert A\n\nThis reverts commit {A} (#1).", [1, A]),
        (f'Revert A\n\nThis reverts commit {A} ("A") and {B} ("B").', [A, B]),
        ("Revert A\n\nThis reverts commit 1234567.", ["1234567"]),
        (f"Revert A\n\nOriginal PR: {URL}/pull/1", [1]),
        (f"Revert A\n\n{GIT}\n\nWe will reland it with a fix.", [A]),
        (f"Revert A\n\n{GIT}\nReland after #5 is in.", [A]),
        (f"Fix CI\n\nThis PR reverts [#1]({URL}/pull/1/files).", [1]),
        (f"Fix CI\n\nSummary: Reverts `{A[:8]}`", [A[:8]]),
        ("Fix CI\n\nThis is effectively a revert of #1.", [1]),
        ("Fix CI\n\nIt fails when it is cold, so we need to revert\n#1.", [1]),
        ("Fix CI\n\nThis change reverts part of #1, and adds a test for #5.", [1]),
        ("Fix CI\n\nI'm reverting #1 until #5 is fixed.", [1]),
        ("Fix CI\n\n- Adds a test\n- Reverts the workaround added in #1", [1]),
        ("Fix CI\n\nReverts #1\n\n#5 is related.", [1]),
        ("It broke a test, so we are rolling\nback #1 for now.", [1]),
        (f"Breaks tests, will roll forward with a fix.\n\nReverts {A}", [A]),
        (f"Breaks tests\nReverts {A}\nPiperOrigin-RevId: 700000303", [A]),
        ("Breaks tests\n\nReverts changelist 699999001", []),
        (f'Fix CI (#3)\n\n* Add a test\n\n* Revert "A (#1)"\n\n{GIT}', [1, A]),
        (f"Revert #1\n\nImported from GitHub PR https://github.com/other/x/pull/2\n\n{GIT}", [A]),
        (f"Revert other/x@{A} and other#1", []),
    ],
)
def test_rollbacks(message, targets):
    assert classified(message) == ("rollback", targets)


@pytest.mark.parametrize(
    "message",
    [
        f'Reland "A (#1)" (#3)\n\n{GIT}',
        f'Recommit "A"\n\n{GIT}',
        f"Reapply [tag] A\n\n{GIT}",
        f"A (reland) (#3)\n\n{GIT}",
        f'Revert^2 "A"\n\n{GIT}',
        "Revert the revert of #1",
        f"Rollback of rollback, with a fix\n\nReverts {A}",
        f"Add A\n\nThis is a reland of #1.\n\n{GIT}",
        f"Rolling forward with a fix.\n\nReverts {A}",
        f"[tag] Try A again, attempt 2\n\nReverts {A}",
        f"Rolling forward after the fix.\n\nReverts {A}",
        f'Bring A back (#3)\n\n* Revert "Revert A (#2)"\n\n{GIT}',
        "Add A (#3)\n\nThis was originally landed as #1, and reverted in #2.",
        "Resubmit #1",
        "Unrevert #1",
        "Re-introduce A (reverted in #2)",
    ],
)
def test_relands(message):
    assert classified(message) == ("reland", [])


@pytest.mark.parametrize(
    "message",
    [
        "Fix A\n\nIf it fails again, revert #1.",
        "Fix A\n\nTODO: revert #1",
        "Fix A\n\n#1 is slow. If this does not help, we will revert it.",
        "Fix A\n\n#1 is slow, and reverting it did not help.",
        "Fix A\n\n#1 made the workaround in #5 needless, so revert it.",
        "Fix A\n\n#1 lowered the limit for tests. Revert it to 5 after each one.",
        f"Release 1.0\n\nCherry picks:\n\n  + {B}:\n    Automated rollback of commit\n    {A}.",
        "feat: `revert` takes a count (#1)",
        "Fix A\n\nWe might need to\nrevert #1.",
        "Fix A\n\nThis does not revert #1.",
        "Fix A instead of reverting #1",
        "Fix A\n\nReverting #1 fixes it too.",
        "Fix A\n\nWe reverted #1 last week.",
        "Fix A\n\nA was reverted in #2.",
        "Fix A\n\nNeeded since #2, which reverts #1.",
        "Fix A\n\nThe revert of #1 left this behind.",
        "Fix A after the rollback of #1",
        "Fix A\n\nTest Plan:\nRevert #1 and run it.",
        f"Fix A\n\n```\n{GIT}\n```",
        "Fix A\n\n<!-- Reverts #1 -->",
        "Fix A\n\nRevert to the defaults described in #5.",
        "Fix A\n\nI confirmed the cause by reverting #1.",
        "Revert to the primary server once it is back (#1)",
        f'Add B (#3)\n\n* Add B\n\n* Revert "Run one job only"\n\n{GIT}',
        f'Add B (#3)\n\n* Revert "A (#1)"\n\n{GIT}\n\n* Reapply "A (#1)"\n\n{GIT}',
        "Undo stack: keep the cursor (#1)",
        "rollback: add a flag (#1)",
        "Reapply styles on resize (#1)",
        "Merge branch 'main' into revert-1-a",
        f'Update submodule x to {B[:7]}\n\nRevert "A (#1)"\n\n{GIT}',
        f'Add B (#3)\n\n* Revert "A (#1)" (#2)\n\n{GIT}\n\n* Add B',
        f'Add B (#3)\n\n* Revert "A (#1)"\n\n{GIT}\n\n* Revert "Revert "A (#1)""\n\n{GIT}',
        f"Add B (#3)\n\n* Add B\n\n* Revert {A[:7]}",
        f'PR #3: B\n\nCopybara import of the project:\n\n--\nTry\n\n--\nRevert "Try"\n\n{GIT}',
        "",
    ],
)
def test_neither(message):
    assert classified(message) == ("none", [])


def test_a_project_adds_its_own_patterns():
    patterns = (r"^Yanks (?:#(?P<pr>\d+)|(?P<commit>\w+))$",)
    assert classified("Fix\r\n\r\nYanks #7\r\nYanks ABC123F", *patterns) == (
        "rollback",
        [7, "abc123f"],
    )
    assert classified(f'Revert "Yanks #7"\n\n{GIT}', *patterns) == ("reland", [])
    assert classified("Fix\n\n> Yanks #7", *patterns) == classified("Yanks #7") == ("none", [])
    for pattern, problem in (("(", "not valid"), (r"Yanks (\d+)", "no group named")):
        with pytest.raises(UsageError, match=problem):
            classified("", pattern)


@given(st.integers(1, 8), st.sampled_from(["Revert", "Back out"]))
def test_each_layer_flips_the_meaning(layers, verb):
    title = "A (#1)"
    for layer in range(layers):
        title = f'{verb} "{title}" (#{layer + 2})'
    assert classified(title) == (("rollback", [layers]) if layers % 2 else ("reland", []))


WORDS = ["Revert", "reverts", "reland", "commit", '"', "(", ")", "#1", "#" + "9" * 5000, A, "…"]


@given(st.lists(st.sampled_from([*WORDS, " ", " ", "\n", "* ", ":", "`", "\ud800"])).map("".join))
def test_any_text_gives_only_targets_that_it_holds(message):
    kind, targets = classified(message)
    assert kind == "rollback" or not targets
    assert all(str(target) in message for target in targets)


@pytest.mark.parametrize(
    ("message", "kind", "numbers"),
    [
        ("Cache handles (#20)\n\nAnother take at #12, which was reverted.", "reland", [12]),
        ("Cache handles (#20)\n\nReopening #8 after the revert #14", "reland", [8]),
        (f"Cache handles\n\nThis retries {URL}/pull/8, backed out in #9.", "reland", [8]),
        ("Bring back #8 (#20)\n\nThe rollback is no longer needed.", "reland", [8]),
        ("Reland the cache (#20)\n\nOriginal PR: #12\nReverted in: #14", "reland", [12]),
        ("Revert the cache (#20)\n\nIt leaks.\n\n- #12\n- #13", "rollback", [12, 13]),
        (f"Roll back the cache\n\nIt leaks.\n\nCulprit: {URL}/pull/12", "rollback", [12]),
        ("Revert the cache (#20)\n\nFixes:\n- #12", "rollback", []),
        ("Revert the cache (#20)\n\nThe leak is reported in\n#12", "rollback", []),
        ("Another take at #12, which was closed (#20)", "none", []),
        ("Log the rollback\n\nWe could do another take at #12 later.", "none", []),
    ],
)
def test_a_second_try_is_a_reland_and_a_target_may_stand_on_its_own_line(message, kind, numbers):
    parsed = classifier.parse(message, REPO)
    assert (parsed.kind, [*parsed.reverted.prs, *parsed.relanded.prs]) == (kind, numbers)
