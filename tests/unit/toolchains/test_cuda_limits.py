import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cuda_mixes import GLIBC_2_41, compatibility_error
from support.projects import AARCH64, X86_64


@pytest.mark.parametrize(
    ("mix", "problem", "nearest"),
    [
        ({"gcc": "15.2"}, "rejects GCC 15.2", 'gcc = "14.3".'),
        ({"version": "12.8", "archs": ["sm_121"]}, "for sm_121", 'cuda.version = "12.9", or else'),
        ({"version": "13.0", "archs": ["sm_70"]}, "for sm_70", 'cuda.version = "12.9", or else'),
        ({"archs": ["sm_81", "sm_90a"]}, "for sm_81", 'cuda.archs = ["sm_80", "sm_90a"].'),
        ({"platforms": [GLIBC_2_41]}, "glibc 2.41", 'cuda.version = "13.0", or else platforms'),
        ({"version": "12.8", "platforms": [AARCH64]}, "for aarch64", 'cuda.version = "12.9"'),
        ({"compiler": "clang"}, "rejects Clang 21", 'clang = "19".'),
        (
            {"compiler": "clang", "clang": "22", "version": "13.1"},
            "up to Clang 21",
            'clang = "21".',
        ),
        ({"libraries": ["cudnn", "nvrtc"]}, "has cudnn only for glibc 2.27", "platforms = "),
        ({"version": "12.1", "gcc": "12"}, "is not fully available", 'cuda.version = "12.0".'),
        ({"version": "11.8", "gcc": "12"}, "is not fully available", 'cuda.version = "12.0".'),
    ],
)
def test_an_impossible_mix_names_the_nearest_that_works(mix, problem, nearest):
    error = compatibility_error(**mix)
    assert problem in str(error)
    assert error.advice.startswith(f"The nearest combination that works has {nearest}")


def lists_of(*choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=3)


@given(
    version=st.sampled_from(
        ["11.8", "12.0", "12.1", "12.4", "12.7", "12.8", "12.9", "13.0", "13.2"]
    ),
    archs=lists_of("sm_35", "sm_60", "sm_80", "sm_90a", "sm_101", "sm_110f", "sm_121", "sm_999"),
    gcc=st.sampled_from(["11", "13.4", "14.3", "15.2", "16.1"]),
    platforms=lists_of(X86_64, AARCH64, GLIBC_2_41),
    libraries=lists_of("cublas", "cufft", "nccl").map(set).map(sorted),
    compiler=st.sampled_from(["gcc", "clang"]),
)
def test_each_mix_that_is_suggested_is_accepted(**mix):
    if (error := compatibility_error(**mix)) is None:
        return
    for suggestion in error.advice.partition(" has ")[2][:-1].split(", or else "):
        changes = tomllib.loads(suggestion.replace(" and ", "\n").replace("cuda.", ""))
        assert compatibility_error(**mix | changes) is None
