import platform

from support.projects import write_files
from wheelyard.toolchains.native import cuda


def test_a_conda_prefix_is_a_toolkit(tmp_path, monkeypatch):
    target = f"targets/{platform.machine()}-linux"
    names = ("bin/nvcc", f"{target}/include/cuda_runtime.h", f"{target}/lib/libcudart_static.a")
    write_files(tmp_path, dict.fromkeys(names, ""))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert cuda.find() == (tmp_path, tmp_path / target / "include", tmp_path / target / "lib")
