"""Builds with `compiler = "clang"`."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from support import cli
from support.caches import scratch_cache
from support.projects import (
    AARCH64,
    CUDA,
    X86_64,
    add_kernel,
    copy_sample,
    edit,
    python_prefix,
    update_config,
    write_files,
    write_tiny,
)
from wheelyard.release.elf import reader

pytestmark = pytest.mark.slow

BESIDE_ANOTHER_LIBOMP = """
import ctypes, runpy, sys
assert ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).omp_get_max_threads() > 0
sys.argv[1:] = ["3"]
runpy.run_path("check.py")
"""


def unzip(root, folder):
    zipfile.ZipFile(next(root.glob("dist/*.whl"))).extractall(folder)
    return folder


def comments_of(path):
    return " ".join(reader.read(path.name, path).comment_section)


def test_every_cxx_case_passes_with_thinlto_and_beside_another_libomp(workspace, tmp_path, cache):
    update_config(copy_sample("cxx", workspace), compiler="clang", platforms=[X86_64])
    cli.run("toolchains.lock", cwd=workspace)
    flags = ("--features=thin_lto", "--features=layering_check", "--copt=-Werror", "--subcommands")
    assert "LTO Backend" in cli.run("build", "--test", "--", *flags, cwd=workspace).stderr
    comments = comments_of(unzip(workspace, tmp_path) / "cxx/first.so")
    assert "clang version 21." in comments
    assert "Linker: LLD 21." in comments
    shutil.copy(workspace / "check.py", tmp_path)
    other = next(cache.glob("toolchains/llvm-openmp-*/lib/libomp.so"))
    command = [python_prefix(workspace) / "bin/python3.12", "-c", BESIDE_ANOTHER_LIBOMP, other]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_every_cxx_case_passes_on_aarch64(workspace):
    """OpenMP is off, because not every mirror has llvm-openmp for aarch64."""
    wheel_test = {"command": ["python", "check.py", "1"], "sources": ["check.py"]}
    copy_sample("cxx", workspace)
    update_config(workspace, compiler="clang", platforms=[AARCH64], **{"try": wheel_test})
    cli.run("toolchains.lock", cwd=workspace)
    log = cli.run("build", "--test", "--", "--copt=-flto=thin", "--define=openmp=no", cwd=workspace)
    assert f"Test wheel cp312-{AARCH64}: 1 passed" in log.stderr


def test_it_hosts_nvcc_with_only_declared_inputs_and_gives_the_same_bytes_elsewhere(tmp_path):
    settings = {"compiler": "clang", "clang": "19", "cuda": CUDA, "platforms": [AARCH64]}
    first = add_kernel(write_tiny(tmp_path / "first", publish={"symbols": True}, **settings))
    cli.run("toolchains.lock", cwd=first)
    second = shutil.copytree(first, tmp_path / "a second")
    mounts = [name for name in ("/bin", "/lib", "/lib64", "/usr/bin") if Path(name).exists()]
    sandbox = ["--spawn_strategy=linux-sandbox", "--experimental_use_hermetic_linux_sandbox"]
    sandbox += [f"--sandbox_add_mount_pair={name}" for name in mounts]
    with scratch_cache(copy_for=second) as other:
        cli.run("build", "--", *sandbox, cwd=second, env={"WHEELYARD_CACHE": str(other)})
    cli.run("build", cwd=first)
    assert len({next(root.glob("dist/*.whl")).read_bytes() for root in (first, second)}) == 1
    assert "clang version 19." in comments_of(unzip(first, tmp_path / "site") / "tiny/_ext.so")
    edit(first / "BUILD.bazel", '["ext.c"],', '["ext.c"], copts = ["-march=armv8-a+crc"],')
    assert "needs armv8-a+crc (ext.c)" in cli.error_of("build", cwd=first)
    write_files(first, {"ext.c": "#include <zlib.h>\n"})
    assert "'zlib.h' file not found" in cli.error_of("build", cwd=first)
