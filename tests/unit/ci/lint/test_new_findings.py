import pytest

from support.linting import make_finding, write_files
from wheelyard.ci.lint.new_findings import Trees, drop_old


@pytest.fixture
def new_among(tmp_path):
    """Compare findings in two versions of a.py, which have one character on each line."""

    def compare(old_text, old, new_text, findings):
        texts = {"old/a.py": old_text, "new/a.py": new_text}
        write_files(tmp_path, {name: "\n".join(text) + "\n" for name, text in texts.items()})
        trees = Trees(tmp_path / "old", tmp_path / "new", {"a.py": "a.py"}, {"was": "now"})
        return drop_old(findings, old, trees)

    return compare


@pytest.mark.parametrize(
    ("old_text", "old_lines", "new_text", "lines", "expected"),
    [
        ("abc", [2], "xyabc", [4], []),
        ("abcd", [4], "acd", [3], []),
        ("abcde", [2], "acdeb", [5], []),
        ("abc", [2], "aXc", [2], []),
        ("abc", [2], "abc", [3], [3]),
        ("abc", [2], "abc", [2, 2], [2]),
        ("abc", [2], "aXcb", [2, 4], [2]),
        ("abcd", [3], "abXcd", [3, 4], [3]),
        ("abc", [1], "xabc", [1], []),
    ],
    ids=[
        *("shifted down", "shifted up", "moved", "edited", "another line", "twice"),
        *("moved and replaced", "inserted above", "about the module"),
    ],
)
def test_each_old_finding_hides_one(new_among, old_text, old_lines, new_text, lines, expected):
    old, findings = list(map(make_finding, old_lines)), list(map(make_finding, lines))
    assert [found.line for found in new_among(old_text, old, new_text, findings)] == expected


@pytest.mark.parametrize(
    ("old", "message", "is_new"),
    [
        ("Too long (101/100)", "Too long (120/100)", False),
        ("Defined at line 3", "Defined at line 9", False),
        ("Module 'was' has none", "Module 'now' has none", False),
        ("Unused 'x'", "Unused 'y'", True),
    ],
)
def test_measures_and_module_names_in_a_message_are_ignored(new_among, old, message, is_new):
    found = new_among("ab", [make_finding(2, old)], "ab", [make_finding(2, message)])
    assert bool(found) == is_new


def test_a_finding_on_an_edited_line_of_another_function_is_new(new_among):
    current = [make_finding(2, obj="other")]
    assert new_among("ab", [make_finding(2, obj="one")], "aX", current) == current


def test_a_cycle_is_matched_by_its_modules_in_any_order(new_among):
    old, same, other = (
        make_finding(message=f"Cyclic import ({modules})", symbol="cyclic-import")
        for modules in ("a -> was", "now -> a", "a -> b")
    )
    assert new_among("a", [old], "a", [other, same]) == [other]
