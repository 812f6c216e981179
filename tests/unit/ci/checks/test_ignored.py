import pytest

from wheelyard.ci.checks.inspection import IgnoreMatcher


@pytest.mark.parametrize(
    ("entry", "matched"),
    [
        ("//a/b", ["//a/b:b"]),
        ("//a:all", ["//a:x"]),
        ("//a/...", ["//a:x", "//a/b:b"]),
        ("//*:x", ["//a:x", "//ab:x"]),
    ],
)
def test_an_entry_is_a_label_a_pattern_or_a_glob(entry, matched):
    labels = ["//a:x", "//a/b:b", "//ab:x"]
    assert [label for label in labels if IgnoreMatcher().matches([entry], label)] == matched


def test_only_entries_that_matched_count_as_used():
    matcher = IgnoreMatcher()
    matcher.matches(["//a/...", "//b/...", "//c/..."], "//a:x", "//c:y")
    assert matcher.used == {"//a/...", "//c/..."}
