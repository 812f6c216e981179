import re

from hypothesis import given
from hypothesis import strategies as st

from support.github_server import ACTIVE_MARKUP
from wheelyard.ci.github import markdown

PIECES = ["@", "a", "#", "1", "`", "```", "\n", "\r", "\0", "<", "!--", "GH", "-", "/pull", "/"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(2, 40))
def test_quoted_text_has_no_active_markup_and_stays_in_its_quotes(text, limit):
    code, block = markdown.code(text, limit), markdown.block(text, limit)
    assert not ACTIVE_MARKUP.search(f"{markdown.line(text, limit)} {code} {block}")
    assert re.fullmatch(r"`[^`\n\r]+`", code)
    assert block.count("```") == 2
    assert len(markdown.line(text, limit)) <= limit
