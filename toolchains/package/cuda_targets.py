"""Declare the CUDA toolchains and NVIDIA's libraries in `//wheelyard`."""

from wheelyard.core import nvidia
from wheelyard.core.config_tables import Cuda
from wheelyard.toolchains.cuda import root as cuda_root
from wheelyard.toolchains.package.build_file import BuildFile, Package


def add(package: BuildFile) -> None:
    cuda = package.config.cuda
    add_settings(package, cuda)
    if cuda and package.platforms:
        component = package.components.cuda(cuda)
        toolkit = package.link(component)
        target = next(package.tools.folder(component).glob("targets/*"))
        if not package.config.uses_project_compiler:
            _add_toolchains(package, cuda, toolkit, target.name)
        for name in cuda.library_versions:
            _add_library(package, name, f"{toolkit}/targets/{target.name}/include")


def _add_library(package: BuildFile, name: str, toolkit_headers: str) -> None:
    for platform in package.platforms:
        (component,) = package.components.cuda_libraries(platform)
        link, folder = package.link(component), package.tools.folder(component)
        present = [f"{link}/lib/{path.name}" for path in sorted(folder.glob("lib/*"))]
        wanted = (f"{link}/lib/lib{one}.so" for one in nvidia.LINKABLE[name].links)
        found = (next((one for one in present if one.startswith(start)), None) for start in wanted)
        package.call(
            "wheel_library",
            name=f"{platform}_{name}",
            includes=[f"{link}/include", toolkit_headers],
            libraries=list(filter(None, found)),
            loaded=present,
        )
    choices = {str(platform): {"": f"{platform}_{name}"} for platform in package.platforms}
    package.call("library_by_build", name=name, by_platform=choices)


def add_settings(package: Package, cuda: Cuda | None) -> None:
    """`with_cuda`, and a target for each library that the config lacks, to say how to add it."""
    package.call("cuda_setting", name="with_cuda", enabled="yes" if cuda else "no")
    for name in nvidia.LINKABLE:
        if not (cuda and name in cuda.library_versions):
            package.call("unlisted_library", name=name, key="cuda.libraries", tags=["manual"])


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
