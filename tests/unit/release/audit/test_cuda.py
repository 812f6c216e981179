import shutil
from pathlib import Path

import pytest

from wheelyard.core.config_tables import Cuda
from wheelyard.release.audit import cuda
from wheelyard.release.elf.reader import Binary


@pytest.mark.parametrize(
    ("code", "status", "detail"),
    [
        (["elf sm_80", "elf sm_90a", "ptx sm_80"], "passed", "sm_80, sm_90a, PTX for sm_80"),
        (["elf sm_80", "elf sm_90a"], "failed", "it lacks PTX for sm_80;"),
        (["ptx sm_80", "elf sm_90a"], "failed", "it lacks sm_80;"),
    ],
)
def test_each_architecture_needs_code_and_the_newest_plain_one_ptx(tmp_path, code, status, detail):
    """`cat` stands in for cuobjdump, so a binary's content is its listing."""
    entries = (
        "Fatbin {} code:\n================\narch = {}\n".format(*one.split()) for one in code
    )
    (tmp_path / "a.so").write_text("\n".join(entries))
    binaries = [Binary("a.so", tmp_path / "a.so", "x86_64", has_gpu_code=True)]
    options = cuda.CudaOptions(Cuda("12.9", ("sm_90a", "sm_80")), Path(shutil.which("cat")))
    check = cuda.check(binaries, options)
    assert check.status == status
    assert check.detail.startswith(detail)


def test_without_a_config_only_gpu_code_gets_the_check():
    assert cuda.check([Binary("a.so", Path(), "x86_64")], None) is None
    with_gpu_code = Binary("a.so", Path(), "x86_64", has_gpu_code=True)
    assert cuda.check([with_gpu_code], None).status == "not run"


@pytest.mark.parametrize(("name", "status"), [("libk.so", "failed"), ("libk_sm90.so", "passed")])
def test_each_binary_must_run_on_each_gpu_unless_it_is_named_after_one(tmp_path, name, status):
    entry = "Fatbin {} code:\n================\narch = sm_{}\n".format
    (tmp_path / "a.so").write_text(entry("elf", 80) + entry("elf", 90) + entry("ptx", 90))
    (tmp_path / name).write_text(entry("elf", 90) + entry("ptx", 90))
    binaries = [Binary(one.name, one, "x86_64", has_gpu_code=True) for one in tmp_path.iterdir()]
    options = cuda.CudaOptions(Cuda("12.9", ("sm_80", "sm_90")), Path(shutil.which("cat")))
    assert cuda.check(binaries, options).status == status
