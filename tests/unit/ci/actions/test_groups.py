import pytest

from support.projects import AARCH64, X86_64
from wheelyard.ci.actions.groups import group_builds
from wheelyard.core import validation

NEWER = "manylinux_2_28_x86_64"
PURE = {"abi": "pure"}
TABLE = {"pythons": ["3.12", "3.13"], "platforms": [X86_64, NEWER, AARCH64], "files": {"a": "a"}}


@pytest.mark.parametrize(
    ("settings", "only", "sizes"),
    [
        ({}, [], {X86_64: 2, NEWER: 2, AARCH64: 2}),
        ({"abi": "abi3"}, ["cp313-*_x86_64"], {X86_64: 2, NEWER: 2}),
        (PURE, [], {"all": 6}),
        ({"wheels": {"a": PURE, "b": PURE}}, [], {"all": 6}),
        ({"wheels": {"a": PURE, "b": {}}}, [], {"x86_64": 4, "aarch64": 2}),
        (
            {"wheels": {"a": {"platforms": [X86_64]}, "b": {"platforms": [NEWER]}}},
            [],
            {"x86_64": 4},
        ),
    ],
)
def test_builds_that_share_code_or_need_each_other_share_a_group(settings, only, sizes):
    config = validation.parse(TABLE | settings)
    groups = group_builds(config, only)
    assert {group.name: len(group.builds) for group in groups} == sizes
    if not only:
        grouped = sorted(build for group in groups for build in group.builds)
        assert grouped == sorted(map(str, config.matrix))
