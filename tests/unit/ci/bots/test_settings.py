import re

import pytest

from support.projects import REPOSITORY
from wheelyard.ci.bots import settings
from wheelyard.core.errors import ConfigError

GUIDE = (REPOSITORY / "docs/guides/bots.md").read_text(encoding="utf-8")


def test_the_documented_example_loads_from_a_subfolder_with_a_bom_and_crlf(tmp_path):
    text = "\n".join(re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL))
    (tmp_path / "docs").mkdir()
    found = []
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n")):
        (tmp_path / "pyproject.toml").write_text(text, encoding=encoding, newline=newline)
        found.append(settings.load(tmp_path / "docs"))
    assert found[0] == found[1]
    assert (found[0].root, *found[0].github.replies) == (tmp_path, "windows")


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("GitHub.install-help = false", "GitHub: unknown key"),
        ("github = 1", "github: expected a table"),
        ("github.partner = {}", "github.partner: unknown key"),
        ('github.partners.a = { labels = ["x"] }', "partners.a: matches no one"),
        ('github.partners.a = { logins = ["x"] }', "partners.a: does nothing"),
        ('github.partners.a = { domains = "a.b" }', "domains: expected a list"),
        ('github.partners.a = { domains = ["k@a.b"], labels = ["x"] }', 'domains: "k@a.b" is not'),
        ('github.partners.a = { companies = [" "], labels = ["x"] }', "a.companies: is empty"),
        ('github.partners.a = { logins = ["x"], reviewers = ["a, b"] }', 'reviewers: "a, b" is'),
        (f'github.partners.a = {{ logins = ["x"], labels = ["{"x" * 51}"] }}', "a.labels"),
        ('github.replies.a = { keywords = [], text = "Hi" }', "replies.a.keywords: is empty"),
        ('github.replies.a = { keywords = ["x"] }', "replies.a.text: missing"),
        pytest.param(
            f'github.replies.a = {{ keywords = ["x"], text = "{"x" * 20_001}" }}',
            "limit of 20000",
            id="too long",
        ),
        ('github.remind.author-after = "soon"', 'author-after: "soon" is not a time'),
        ("github.remind.reviewer-after = 3", "reviewer-after: expected a string"),
        ("publish.to = 1", "publish.to: expected a string"),
    ],
)
def test_a_mistake_names_its_file_and_key(tmp_path, line, problem):
    (tmp_path / "pyproject.toml").write_text(f"[tool.wheelyard]\n{line}\n")
    with pytest.raises(ConfigError, match=rf"pyproject\.toml: tool\.wheelyard.*{problem}"):
        settings.load(tmp_path)
