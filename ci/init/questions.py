"""Find what a drafted wheel may lack, and what its sources disagree on."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name, canonicalize_version

from wheelyard.ci.init import extensions
from wheelyard.ci.init.detection import Detection, is_for_development
from wheelyard.ci.init.targets import Rule
from wheelyard.core.config import KEY
from wheelyard.release.audit.problems import short_list

_FILES = f"[{KEY}.files]"


def of_target(detected: Detection, target: Rule) -> Iterator[str]:
    name, own_name = canonicalize_name(target.value("distribution")), detected.name
    rivals = [
        one.label
        for one in detected.wheel_targets[1:]
        if name != canonicalize_name(own_name or "")
        or one.value("distribution") == target.value("distribution")
    ]
    if rivals:
        yield (
            f"{target.label} builds a wheel, and so do {short_list(rivals)}. Set `target`, or give "
            f"each a table [{KEY}.wheels.NAME]."
        )
    if name and own_name and name != canonicalize_name(own_name):
        yield f"The name is {name} in {target.label}, and {own_name} in the project. Correct one."
    version = target.value("version")
    stated = detected.metadata.get("version") or detected.settings.table("project").get("version")
    is_literal = version[:1].isdigit() and not set(version) & set("{$")
    if stated and is_literal and canonicalize_version(version) != canonicalize_version(str(stated)):
        yield f"{target.label} has the version {version}, and the project {stated}. Correct one."


def of_files(detected: Detection) -> Iterator[str]:
    layout, sources, own = detected.layout, detected.sources, detected.own_build
    if own and own.failure:
        yield (
            f"The project's own build failed ({own.failure}), so its metadata and files are "
            f"unknown. Fix it and run init again, or complete {_FILES} and the metadata."
        )
    written = (str(place) for place, source in own.members.items() if not source) if own else ()
    if lacking := [place for place in written if place not in layout.files]:
        yield (
            f"The project's own build writes {short_list(lacking)}. Add each to {_FILES}, with a "
            "Bazel target or `before-build` that makes it."
        )
    if not (own and own.members):
        if sources.folder / "__init__.py" in sources.paths:
            yield (
                "The project's folder is itself a Python package. List its modules and folders in "
                f'{_FILES} under the package\'s name, as in "NAME/__init__.py" = "__init__.py".'
            )
        for rule in () if own else filter(is_for_development, detected.wheel_rules):
            yield (
                f"{rule.label} builds a wheel with the version {rule.value('version')}, so it "
                "seems to be for development. Give it a real one and set `target`, or complete "
                f"{_FILES}."
            )
    yield from _missing_modules(detected)


def _missing_modules(detected: Detection) -> Iterator[str]:
    layout, sources = detected.layout, detected.sources
    imported = {part for parts in layout.imported for part in parts}
    for module, path in extensions.modules_in_sources(sources).items():
        is_wanted = module in imported or not layout.libraries
        if is_wanted and not layout.has_module(module):
            yield (
                f"{path} defines the extension {module}, and no Bazel target was found that builds "
                f'it. Add it to {_FILES}, as in "PACKAGE/{module}.so" = "//FOLDER:TARGET".'
            )
    for path in (one for one in sources.paths if one.suffix == ".proto"):
        for module in (f"{path.stem.replace('-', '_')}_pb2{end}" for end in ("", "_grpc")):
            if module in imported and not layout.has_module(module):
                yield (
                    f"The package imports {module}, and no target was found that makes it from "
                    f"{path}. Add it to {_FILES}."
                )
