"""Generate the Bazel package `//wheelyard` for a native build, from what this machine has."""

import os
import shlex
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from wheelyard.core import files, nvidia
from wheelyard.core.config import DistributionConfig
from wheelyard.core.config_tables import Cuda
from wheelyard.core.errors import ToolchainError
from wheelyard.core.matrix import Build
from wheelyard.toolchains.native.cuda import Toolkit
from wheelyard.toolchains.package import bazel_package, cuda_targets, package_targets
from wheelyard.toolchains.package import texts as package_files
from wheelyard.toolchains.package.build_file import Package
from wheelyard.toolchains.package.rule_sets import RuleSets, Target
from wheelyard.toolchains.python.packages import Installed

_CUDA_HEADERS = "cuda/targets/native/include"


def base_python() -> Path:
    """The interpreter outside any virtual environment, which an isolated build would delete."""
    return Path(vars(sys)["_base_executable"]).resolve()


def packages(config: DistributionConfig) -> list[Installed]:
    """The packages of `build-against`, as they are installed beside the build backend."""
    found = []
    for entry in config.against:
        try:
            installed = metadata.distribution(entry.name)
        except metadata.PackageNotFoundError as error:
            advice = f'Run `pip install "{entry.name}{entry.range}"`, or build with isolation.'
            raise ToolchainError(f"{entry.name} is not installed", advice) from error
        if not entry.range.contains(version := Version(installed.version), prereleases=True):
            problem = f"{entry.name} {version} is installed, and this build needs {entry.range}"
            raise ToolchainError(
                problem, "Install that, or choose another with `-C variant=LABEL`."
            )
        found.append(Installed(entry, version, Path(str(installed.locate_file("")))))
    return found


def write(
    config: DistributionConfig, build: Build, rule_sets: RuleSets, toolkit: Toolkit | None
) -> Path:
    """Write the package, and return the folder to add to Bazel's --package_path."""
    package, platform = Package(), str(build.platform)
    package.call("platforms_by_flag", name="platform", platforms=[platform])
    _add_python(package, config, build, rule_sets)
    cuda = config.cuda if toolkit else None
    cuda_targets.add_settings(package, cuda)
    if cuda and toolkit:
        _add_cuda(package, cuda, platform, toolkit)

    def link(installed: Installed, path: str) -> str:
        name = f"packages/{installed.entry.name}/{path.partition('/')[0]}"
        package.links[name] = str(installed.folder / path.partition("/")[0])
        return f"packages/{installed.entry.name}/{path}"

    package_targets.add(package, config, {build: packages(config)}, link)
    texts = package_files.render(package, rule_sets)
    folder = files.cache_folder() / "bazel-packages" / files.digest(texts, package.links)[:20]
    return files.make_once(
        folder, lambda new: files.write_tree(new / bazel_package.PACKAGE, texts, package.links)
    )


def _add_python(
    package: Package, config: DistributionConfig, build: Build, rule_sets: RuleSets
) -> None:
    headers = Path(sysconfig.get_path("include"))
    if (headers / "Python.h").is_file():
        package.links["host_python/include"] = os.fspath(headers)
    elif config.abi in ("cpython", "abi3"):
        advice = "Install this Python's development package, such as python3-dev."
        raise ToolchainError(f"{headers} has no Python.h", advice)
    package.call(
        "python_headers",
        name="python_headers",
        by_platform={},
        for_tools={build.python: "host_python/include"},
        limited=[build.python] if config.is_abi3(build) else [],
    )
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        package.scripts["host_python/bin/python3"] = _forwarding_script(base_python())
        package.call(
            "python_toolchain",
            name="python_native",
            python=build.python,
            constraint=build.platform.arch,
            platform="",
            folder="host_python",
            support_files=[],
            native_system=sys.platform,
        )
        package.call("python_exec_tools", name="python_exec_tools")


def _add_cuda(package: Package, cuda: Cuda, platform: str, toolkit: Toolkit) -> None:
    package.scripts["cuda/bin/nvcc"] = _forwarding_script(toolkit.root / "bin/nvcc")
    package.links[_CUDA_HEADERS] = str(toolkit.headers)
    for name in ("libcudart_static.a", "libcudadevrt.a"):
        package.links[f"cuda/{name}"] = str(toolkit.libraries / name)
    package.call(
        "cuda_toolchain",
        platform=platform,
        toolkit="cuda",
        target_directory="native",
        runtime="cuda/libcudart_static.a",
        device_runtime="cuda/libcudadevrt.a",
        capabilities=cuda.capabilities,
        ptx_capability=cuda.ptx_capability,
    )
    search = [f"-L{toolkit.libraries}", f"-Wl,-rpath,{toolkit.libraries}"]
    for name in cuda.library_versions:
        flags = [*search, *(f"-l{one}" for one in nvidia.LINKABLE[name].links)]
        # Bazel splits linkopts as a shell does, after it expands `$`.
        quoted = [shlex.quote(flag).replace("$", "$$") for flag in flags]
        package.call("cc.library", name=name, linkopts=quoted, deps=[f"{platform}_cuda_headers"])


def _forwarding_script(program: Path) -> str:
    return f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
