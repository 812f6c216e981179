import re
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli
from support.projects import AARCH64, CUDA, X86_64, load_tiny, write_tiny
from wheelyard.core import validation
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains import compatibility
from wheelyard.toolchains.store import Store

NEWEST = "manylinux_2_41_x86_64"


def refusal(version="12.9", archs=("sm_80",), gcc="14.3", platforms=(X86_64,)):
    table = {"pythons": ["3.12"], "platforms": platforms, "files": {"a": "a"}, "gcc": gcc}
    table["cuda"] = {"version": version, "archs": archs}
    table["glibc"] = {NEWEST: {"source": "glibc.tar", "sha256": "0" * 64}}
    try:
        compatibility.require(
            validation.parse(table), Arch.X86_64, lambda version: version != "12.1"
        )
    except ConfigError as error:
        return error
    return None


@pytest.mark.parametrize(
    ("mix", "problem", "nearest"),
    [
        ({"gcc": "15.2"}, "rejects GCC 15.2", 'gcc = "14.3".'),
        ({"version": "12.8", "archs": ["sm_121"]}, "for sm_121", 'cuda.version = "12.9", or else'),
        ({"version": "13.0", "archs": ["sm_70"]}, "for sm_70", 'cuda.version = "12.9", or else'),
        ({"archs": ["sm_81", "sm_90a"]}, "for sm_81", 'cuda.archs = ["sm_80", "sm_90a"].'),
        ({"platforms": [NEWEST]}, "glibc 2.41", 'cuda.version = "13.0", or else platforms'),
        ({"version": "12.8", "platforms": [AARCH64]}, "for aarch64", 'cuda.version = "12.9"'),
        ({"version": "12.1", "gcc": "12"}, "is not a version", 'cuda.version = "12.0".'),
        ({"version": "11.8", "gcc": "12"}, "is not a version", 'cuda.version = "12.0".'),
    ],
)
def test_an_impossible_mix_names_the_nearest_that_works(mix, problem, nearest):
    error = refusal(**mix)
    assert problem in str(error)
    assert error.advice.startswith(f"The nearest mix that works has {nearest}")


def some(*choices):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=3)


@given(
    version=st.sampled_from(
        ["11.8", "12.0", "12.1", "12.4", "12.7", "12.8", "12.9", "13.0", "13.2"]
    ),
    archs=some("sm_35", "sm_60", "sm_80", "sm_90a", "sm_101", "sm_110f", "sm_121", "sm_999"),
    gcc=st.sampled_from(["11", "13.4", "14.3", "15.2", "16.1"]),
    platforms=some(X86_64, AARCH64, NEWEST),
)
def test_each_mix_that_is_suggested_is_accepted(**mix):
    error = refusal(**mix)
    for suggestion in error.advice.partition(" has ")[2][:-1].split(", or else ") if error else ():
        changes = tomllib.loads(suggestion.replace(" and ", "\n").replace("cuda.", ""))
        assert refusal(**mix | changes) is None


def test_the_table_agrees_with_the_toolkit(tmp_path):
    project = load_tiny(tmp_path, cuda=CUDA)
    store = Store(project)
    store.install([toolkit := store.components.cuda(project.config.cuda)])
    manual = subprocess.check_output([store.folder(toolkit) / "bin/nvcc", "--help"], text=True)
    names = [f"sm_{number}{suffix}" for number in range(30, 130) for suffix in ("", "a", "f")]
    accepted = {name for name in names if refusal(archs=[name]) is None}
    assert accepted == set(re.findall(r"'(sm_\w+)'", manual))
    header = next(store.folder(toolkit).glob("targets/*/include/crt/host_config.h")).read_text()
    newest = int(re.search(r"#if __GNUC__ > (\d+)", header)[1])
    assert [refusal(gcc=str(major)) is None for major in (newest, newest + 1)] == [True, False]


def test_a_gpu_that_was_added_after_locking_stops_a_build(tmp_path):
    write_tiny(tmp_path, cuda=CUDA | {"archs": ["sm_110"]})
    error = cli.run("build", cwd=tmp_path, status=2).stderr
    assert "cannot compile for sm_110\nRun `wheelyard toolchains.lock`" in error


def test_locking_refuses_it_and_leaves_the_lock_alone(tmp_path):
    write_tiny(tmp_path, gcc="15.2", cuda=CUDA)
    before = (tmp_path / "wheelyard.lock").read_bytes()
    assert "rejects GCC 15.2" in cli.run("toolchains.lock", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "wheelyard.lock").read_bytes() == before
