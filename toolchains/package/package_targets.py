"""Declare `//wheelyard:NAME` for each package of `build-against`."""

from collections.abc import Callable, Mapping, Sequence

from wheelyard.core import frameworks
from wheelyard.core.config import DistributionConfig
from wheelyard.core.matrix import Build
from wheelyard.toolchains.cxx import interface_library
from wheelyard.toolchains.package import python_flag
from wheelyard.toolchains.package.build_file import Package
from wheelyard.toolchains.python.packages import Installed


def add(
    package: Package,
    config: DistributionConfig,
    installed: Mapping[Build, Sequence[Installed]],
    link: Callable[[Installed, str], str],
) -> None:
    """`link` gives the path in the Bazel package of a path in a package's site-packages."""
    choices: dict[str, dict[str, dict[str, str]]] = {}
    for build, one in ((build, one) for build, found in installed.items() for one in found):
        framework, name = one.entry.framework, one.entry.name.replace("-", "_")
        libraries = one.linked(with_cuda=config.has_kernels)
        deps = [":python_headers"] if framework.uses_python else []
        _declare(package, f"{build}_{name}", one, link, libraries, deps)
        targets = {name: f"{build}_{name}"}
        if framework.python_libraries:
            targets[f"{name}_python"] = both = f"{build}_{name}_python"
            libraries += one.find(framework.python_libraries)
            _declare(package, both, one, link, libraries, [":python_headers"])
        for target, own in targets.items():
            choices.setdefault(target, {}).setdefault(str(build.platform), {})[build.python] = own
    for python in dict.fromkeys(build.python for build in installed if choices):
        values = {python_flag.LABEL: python}
        package.call("config_setting", name=f"is_python_{python}", flag_values=values)
    for target, by_platform in choices.items():
        package.call("library_by_build", name=target, by_platform=by_platform)
    for name in sorted(frameworks.KNOWN.keys() - choices.keys()):
        package.call("unlisted_library", name=name, key="build-against", tags=["manual"])


def _declare(
    package: Package,
    name: str,
    installed: Installed,
    link: Callable[[Installed, str], str],
    libraries: Sequence[str],
    deps: Sequence[str],
) -> None:
    framework = installed.entry.framework
    folders = dict.fromkeys(library.rpartition("/")[0] for library in libraries)
    interfaces = installed.find(library + interface_library.SUFFIX for library in libraries)

    def linked(paths: Sequence[str]) -> list[str]:
        return [link(installed, path) for path in paths]

    beside = installed.find(f"{folder}/lib*.so*" for folder in folders)
    package.call(
        "wheel_library",
        name=name,
        includes=linked(installed.find(framework.include)),
        libraries=linked(libraries),
        interfaces=linked(interfaces),
        loaded=linked([one for one in beside if not one.endswith(interface_library.SUFFIX)]),
        sources=linked(installed.find(framework.sources)),
        defines=[define.replace("$", "$$") for define in framework.defines],
        deps=list(deps),
    )
