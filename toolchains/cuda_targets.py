"""Declare the CUDA toolchains and NVIDIA's libraries in `//wheelyard`."""

from wheelyard.core.config import CUDA_LIBRARIES, Cuda
from wheelyard.toolchains import cuda_libraries, cuda_root
from wheelyard.toolchains.build_file import BuildFile


def add(package: BuildFile) -> None:
    cuda = package.config.cuda
    package.call("cuda_setting", name="with_cuda", enabled="yes" if cuda else "no")
    for name in CUDA_LIBRARIES:
        if not (cuda and name in cuda.library_versions):
            package.call("unlisted_nvidia_library", name=name, tags=["manual"])
    if cuda and package.platforms:
        component = package.components.cuda(cuda)
        toolkit = package.link(component)
        target = next(package.store.folder(component).glob("targets/*"))
        if not package.config.uses_project_compiler:
            _add_toolchains(package, cuda, toolkit, target.name)
        for name in cuda.library_versions:
            _add_library(package, name, f"{toolkit}/targets/{target.name}/include")


def _add_toolchains(package: BuildFile, cuda: Cuda, toolkit: str, target_directory: str) -> None:
    for platform in package.platforms:
        runtime = package.components.cudart(cuda, platform.arch)
        package.call(
            "cuda_toolchain",
            platform=str(platform),
            toolkit=toolkit,
            target_directory=target_directory,
            runtime=package.link(runtime, "libcudart_static.a"),
            device_runtime=package.link(runtime, "libcudadevrt.a"),
            seed_flags=cuda_root.seed_flags(cuda.version),
            capabilities=cuda.capabilities,
            ptx_capability=cuda.ptx_capability,
        )


def _add_library(package: BuildFile, name: str, cuda_headers: str) -> None:
    folders, libraries = {}, {}
    for platform in package.platforms:
        (component,) = package.components.cuda_libraries(platform)
        folders[str(platform)] = package.link(component)
        installed = package.store.folder(component)
        libraries[str(platform)] = cuda_libraries.files_to_link(name, installed)
    package.call(
        "nvidia_library", name=name, folders=folders, libraries=libraries, cuda_headers=cuda_headers
    )
