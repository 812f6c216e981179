import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from support.projects import CUDA, load_tiny
from wheelyard.core import nvidia
from wheelyard.core.config_tables import Cuda
from wheelyard.core.platforms import host_arch
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.release.wheel.pack import DistInfo
from wheelyard.toolchains.components import Components
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.lock.lockfile import Pin


@pytest.mark.parametrize(
    ("version", "packages"),
    [
        ("12.9", ("nvidia-cublas-cu12", "nvidia-cudnn-cu12==9.10.*", "nvidia-nccl-cu12")),
        ("13.0", ("nvidia-cublas", "nvidia-cudnn-cu13==9.10.*", "nvidia-nccl-cu13")),
    ],
)
def test_packages_are_named_as_nvidia_names_them(version, packages):
    cuda = Cuda(version, ("sm_80",), ("NCCL", "cuBLAS", "cudnn == 9.10.*"))
    assert nvidia.specs(cuda.library_versions, version) == (
        f"cuda-toolkit[cublas,nvrtc]=={version}.*",
        *packages,
    )


def test_a_wheel_requires_the_locked_version_or_a_later_one_with_its_soname(tmp_path):
    project = load_tiny(tmp_path, cuda=CUDA | {"libraries": ["cufft"]})
    (distribution,), lock = project.distributions, lockfile.read(project.lock_path)
    (platform,) = distribution.config.target_platforms
    (component,) = Components(distribution.config, host_arch()).cuda_libraries(platform)
    pin = Pin("pypi", "nvidia-cufft-cu12", "nvidia_cufft_cu12-11.4.1.4-py3-none-any.whl", "0" * 64)
    lock[host_arch()][component.name] = [pin]
    lockfile.write(project.lock_path, lock)
    required = LockedToolchain(distribution, ()).requirements(platform)
    assert required == ["nvidia-cufft-cu12>=11.4.1.4,<12"]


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
    assert [nvidia.package_of(name).on_pypi("13.0") for name in names] == [
        "nvidia-cublas",
        "nvidia-cudnn-cu13",
        "nvidia-nccl-cu13",
        "nvidia-cusparselt-cu13",
    ]


def test_cusparselt_for_cuda_13_is_in_the_shared_folder():
    folders = nvidia.folders_of("libcusparseLt.so.0", [Requirement("nvidia-cusparselt-cu13")])
    assert "nvidia/cu13/lib" in folders
