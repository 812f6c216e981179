"""NVIDIA's libraries, Thrust, CUB and relocatable device code. See tests/projects/nvidia."""

import zipfile

import pytest
from packaging.metadata import parse_email
from packaging.requirements import Requirement

from support import cli
from support.projects import CUDA, X86_64, configure, copy_sample
from wheelyard.core.nvidia import LINKABLE

pytestmark = pytest.mark.slow

# Without a GPU, the kernel's launcher returns -1.
CHECK = """
import sys
from gpu import LIBRARIES
kernels = LIBRARIES.pop("kernels")
assert kernels.sum_on_host() == 6 and kernels.twice_on_gpu(4) in (8, -1)
assert sorted(name for name, one in LIBRARIES.items() if one.major_version()) == sys.argv[1:]
"""


def write_project(root, libraries=(), platform=X86_64, kernels="//:all_kernels"):
    files = {f"gpu/{name}.so": f"//:uses_{name}" for name in libraries}
    configure(
        copy_sample("nvidia", root),
        platforms=[platform],
        cuda=CUDA | {"libraries": libraries},
        files={"gpu": "gpu", "gpu/kernels.so": kernels, **files},
        tests=[f"//:{name}_test" for name in libraries],
        **{"try": {"command": ["python", "-c", CHECK, *libraries]}},
    )
    return root


def test_device_code_links_across_libraries_and_thrust_and_cub_compile(workspace):
    (record,) = cli.run_json("build", cwd=write_project(workspace))["wheels"]
    checks = cli.checks_of(record)
    assert checks["cuda"]["detail"] == "sm_80, PTX for sm_80"
    assert checks["command"]["status"] == "passed"


def test_two_device_links_of_one_library_are_explained(workspace):
    error = cli.error_of("build", cwd=write_project(workspace, kernels="//:libdiamond.so"))
    assert "through one cuda_library that has rdc = True" in error


def test_a_library_that_the_config_lacks_is_named(workspace):
    error = cli.error_of("build", cwd=write_project(workspace, kernels="//:uses_cufft"))
    assert 'add "cufft" to cuda.libraries' in error


@pytest.mark.parametrize("task", ["build", "toolchains.lock"])
def test_a_library_that_needs_a_newer_glibc_is_refused_before_any_download(tmp_path, task):
    root, cache = write_project(tmp_path / "project", ["cublas"]), tmp_path / "cache"
    error = cli.run(task, cwd=root, status=2, env={"WHEELYARD_CACHE": str(cache)}).stderr
    assert "has cublas only for glibc 2.27 and later" in error
    assert 'platforms = ["manylinux_2_28_x86_64"]' in error
    assert not (cache / "toolchains").exists()
    assert not (cache / "uv").exists()


def test_every_library_is_tested_required_and_loaded_on_both_architectures(workspace):
    write_project(workspace, tuple(LINKABLE), "manylinux_2_28")
    cli.run("toolchains.lock", cwd=workspace)
    records = cli.run_json("build", "--test", cwd=workspace)["wheels"]
    assert len(records) == 2
    for record in records:
        checks = cli.checks_of(record)
        assert (checks["tests"]["detail"], checks["command"]["status"]) == ("8 passed", "passed")
        assert checks["manylinux"]["warnings"] == []
        assert record["size"] < 10**6
        metadata = zipfile.ZipFile(workspace / "dist" / record["wheel"]).read(
            "tiny-1.0.dist-info/METADATA"
        )
        required = list(map(Requirement, parse_email(metadata)[0]["requires_dist"]))
        assert len(required) == len(tuple(LINKABLE))
        assert required[0].name == "nvidia-cublas-cu12"
        assert list(required[0].specifier.filter(["12.8.9", "12.99", "13.0"])) == ["12.99"]
