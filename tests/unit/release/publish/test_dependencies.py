"""Which releases pip can install with no package index."""

import pytest

from wheelyard.release.publish.dependencies import standalone


@pytest.mark.parametrize(
    ("marker", "is_only_for_an_extra"),
    [
        ('extra == "x"', True),
        ("extra=='x'", True),
        ('"x" == extra', True),
        ('python_version < "3.12" and (extra == "x" or extra == "y")', True),
        ('python_version < "3.12" or extra == "x"', False),
        ('python_version < "3.0"', False),
        ('extra != "x"', False),
    ],
)
def test_only_a_requirement_that_needs_an_extra_is_ignored(marker, is_only_for_an_extra):
    wheels = {"tiny-1.0-py3-none-any.whl": {"requires_dist": [f"numpy; {marker}"]}}
    assert standalone(wheels) == (("tiny",) if is_only_for_an_extra else ())
