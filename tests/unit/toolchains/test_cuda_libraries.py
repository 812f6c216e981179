import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from wheelyard.core.config import Cuda
from wheelyard.release.elf import nvidia
from wheelyard.release.wheel.pack import DistInfo
from wheelyard.toolchains import cuda_libraries
from wheelyard.toolchains.lockfile import Pin


@pytest.mark.parametrize(
    ("version", "packages"),
    [
        ("12.9", ("nvidia-cublas-cu12", "nvidia-cudnn-cu12==9.10.*", "nvidia-nccl-cu12")),
        ("13.0", ("nvidia-cublas", "nvidia-cudnn-cu13==9.10.*", "nvidia-nccl-cu13")),
    ],
)
def test_packages_are_named_as_nvidia_names_them(version, packages):
    cuda = Cuda(version, ("sm_80",), ("NCCL", "cuBLAS", "cudnn == 9.10.*"))
    assert cuda_libraries.specs(cuda) == (f"cuda-toolkit[cublas,nvrtc]=={version}.*", *packages)


def test_a_wheel_requires_the_locked_version_or_a_later_one_with_its_soname():
    pins = [Pin("pypi", "nvidia-cufft", "nvidia_cufft-12.0.0.61-py3-none-any.whl", "")]
    required = cuda_libraries.requirements(Cuda("13.0", (), ("cufft",)), pins)
    assert list(required) == ["nvidia-cufft>=12.0.0.61,<13"]


@pytest.mark.parametrize(
    ("own", "added"),
    [
        ("", "nvidia-cufft>=12"),
        ("Requires-Dist: nvidia-cufft>=11\r\n", "nvidia-cufft>=12"),
        ("Requires-Dist: Nvidia_cufft; extra == 'gpu'\r\n", 'nvidia-cufft>=12; extra == "gpu"'),
    ],
)
def test_the_requirement_follows_the_projects_own_into_an_extra(own, added):
    body = b"\r\nVersion: of the README\r\n"
    metadata = f"Name: a\r\nVersion: 1\r\n{own}".encode() + body
    info = DistInfo("a", Version("1"), {"METADATA": metadata}).requiring(["nvidia-cufft>=12"])
    assert str(info.requirements[0]) == added
    assert len(info.requirements) == 1 + bool(own)
    assert info.files["METADATA"].endswith(body)


def test_cudnn_nccl_and_cusparselt_keep_their_suffix_for_cuda_13():
    names = ("libcublas.so.13", "libcudnn.so.9", "libnccl.so.2", "libcusparseLt.so.0")
    assert [nvidia.name_for_cuda_13(nvidia.package_of(name)) for name in names] == [
        "nvidia-cublas",
        "nvidia-cudnn-cu13",
        "nvidia-nccl-cu13",
        "nvidia-cusparselt-cu13",
    ]


def test_cusparselt_for_cuda_13_is_in_the_shared_folder():
    folders = nvidia.folders_of("libcusparseLt.so.0", [Requirement("nvidia-cusparselt-cu13")])
    assert "nvidia/cu13/lib" in folders
