import pytest

from wheelyard.ci.checks import names


@pytest.mark.parametrize(
    ("paths", "conflicts"),
    [
        (["a/BUILD", "a/build/x", "b/build"], [["a/BUILD", "a/build"]]),
        (["A/x", "a/x"], [["A", "a"]]),
        (["É", "é", "e"], [["É", "é"]]),
        (["e\u0301", "\u00e9"], [["e\u0301", "\u00e9"]]),
        (["a/x", "a/y"], []),
    ],
)
def test_names_conflict_only_within_a_folder(paths, conflicts):
    assert names.case_conflicts(paths) == conflicts
