import pytest
from packaging.version import Version

from wheelyard.ci.notes.changelog import section_in

BODY = "- Faster.\n\n```\n# 1.1\n```"


@pytest.mark.parametrize(
    "text",
    [
        f"# Log\n## 1.2.1\nNo.\n## v1.2.0 (2026-01-02)\n\n{BODY}\n\n## 1.1\nNo.",
        f"## [1.3](x/v1.2...v1.3)\nNo.\n## 1.2rc1\nNo.\n## [1.2] - Autumn\n{BODY}\n# Older",
        f"Log\n===\n\n11.2\n----\nNo.\n\nRelease 1.2\n-----------\n\n{BODY}\n\n1.1\n---\nNo.",
    ],
)
def test_a_section_ends_at_the_next_heading_of_its_level(text):
    assert section_in(text, Version("1.2")) == BODY
    assert section_in(text, Version("4")) == ""
