import shutil
from pathlib import Path

import pytest

from wheelyard.core.config_tables import Cuda
from wheelyard.release.audit import cuda
from wheelyard.release.elf.reader import Binary


@pytest.mark.parametrize(
    ("code", "status", "detail"),
    [
        (["sm_80.cubin", "sm_90a.cubin", "sm_90.ptx"], "passed", "sm_80, sm_90a, PTX for sm_90"),
        (["sm_80.cubin", "sm_90a.cubin"], "failed", "it lacks PTX for sm_90;"),
        (["sm_80.ptx", "sm_90a.cubin", "sm_90.ptx"], "failed", "it lacks sm_80;"),
    ],
)
def test_each_architecture_needs_code_and_the_newest_needs_ptx(code, status, detail):
    """`echo` stands in for cuobjdump, so a binary's path is its listing."""
    binaries = [Binary("a.so", Path(f"a.1.{one}"), "x86_64", has_gpu_code=True) for one in code]
    options = cuda.CudaOptions(Cuda("12.9", ("sm_90a", "sm_80")), Path(shutil.which("echo")))
    check = cuda.check(binaries, options)
    assert check.status == status
    assert check.detail.startswith(detail)


def test_without_a_config_only_gpu_code_gets_the_check():
    assert cuda.check([Binary("a.so", Path(), "x86_64")], None) is None
    with_gpu_code = Binary("a.so", Path(), "x86_64", has_gpu_code=True)
    assert cuda.check([with_gpu_code], None).status == "not run"
