import re
import subprocess

from support import cli
from support.cuda_mixes import compatibility_error
from support.projects import CUDA, load_tiny, write_tiny
from wheelyard.toolchains.locked_tools import LockedTools


def test_the_table_agrees_with_the_toolkit(tmp_path):
    project = load_tiny(tmp_path, cuda=CUDA)
    store = LockedTools(project.distributions[0])
    store.install([toolkit := store.components.cuda(project.config.cuda)])
    manual = subprocess.check_output([store.folder(toolkit) / "bin/nvcc", "--help"], text=True)
    names = [f"sm_{number}{suffix}" for number in range(30, 130) for suffix in ("", "a", "f")]
    accepted = {name for name in names if compatibility_error(archs=[name]) is None}
    assert accepted == set(re.findall(r"'(sm_\w+)'", manual))
    header = next(store.folder(toolkit).glob("targets/*/include/crt/host_config.h")).read_text()
    newest = int(re.search(r"#if __GNUC__ > (\d+)", header)[1])
    assert [compatibility_error(gcc=str(major)) is None for major in (newest, newest + 1)] == [
        True,
        False,
    ]
    too_new = int(re.search(r"#if \(__clang_major__ >= (\d+)\)", header)[1])
    errors = [compatibility_error(compiler="clang", clang=str(too_new + n)) for n in (-1, 0)]
    assert [error is None for error in errors] == [True, False]


def test_a_gpu_that_was_added_after_locking_stops_a_build(tmp_path):
    write_tiny(tmp_path, cuda=CUDA | {"archs": ["sm_110"]})
    error = cli.run("build", cwd=tmp_path, status=2).stderr
    assert "cannot compile for sm_110\nRun `wheelyard toolchains.lock`" in error


def test_locking_refuses_an_impossible_mix_and_leaves_the_lock_alone(tmp_path):
    write_tiny(tmp_path, gcc="15.2", cuda=CUDA)
    before = (tmp_path / "wheelyard.lock").read_bytes()
    assert "rejects GCC 15.2" in cli.run("toolchains.lock", cwd=tmp_path, status=2).stderr
    assert (tmp_path / "wheelyard.lock").read_bytes() == before
