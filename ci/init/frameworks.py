"""Draft `build-against` from the headers that the project's sources include."""

import re

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft, toml_line
from wheelyard.ci.init.settings import valid_requirements
from wheelyard.core.frameworks import KNOWN

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp")
_INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*["<]([^">\n]+)')


def find(detected: Detection) -> list[str]:
    """Not those that the workspace has itself, or that its targets get from another repository."""
    sources = detected.sources
    paths = [path for path in sources.paths if path.suffix in _SOURCES and sources.may_ship(path)]
    included = {name for path in paths for name in _INCLUDE.findall(sources.read(path))}
    own = {
        "/".join(path.parts[start:])
        for path in sources.paths
        for start in range(len(path.parts))
        if path.suffix in _SOURCES
    }
    deps = [dep for rule in detected.targets.below(sources.folder) for dep in rule.values("deps")]
    external = " ".join(dep for dep in deps if dep.startswith("@")) + sources.read("MODULE.bazel")
    found = [
        name
        for name, framework in KNOWN.items()
        if any(re.match(framework.header, one) for one in included - own)
        and name.replace("jaxlib", "xla") not in external.lower()
    ]
    return [name for name in found if name != "pybind11" or "torch" not in found]  # It has its own.


def add(detected: Detection, draft: Draft, names: list[str]) -> None:
    stated = map(Requirement, valid_requirements(detected.settings.dependencies))
    ranges = {str(canonicalize_name(one.name)): str(one.specifier) for one in stated}
    lines = [toml_line(name, ranges.get(name, "")) for name in names]
    draft.add_table("build-against", "The newest version in each range is locked.", lines)
    targets = ", ".join(f"//wheelyard:{name}" for name in names)
    draft.notes.append(f"The sources include headers of {', '.join(names)}. Depend on {targets}.")
