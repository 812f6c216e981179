"""Work out where each file of an editable install comes from, and what it makes importable."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from wheelyard.backend.importer.names import CURRENT, SITE_PACKAGES
from wheelyard.backend.importer.recipe import Output, Recipe, place_of
from wheelyard.core.config import is_label
from wheelyard.core.project import Distribution
from wheelyard.release.job import Contents, Job

_MODULES = (".py", ".pyi", ".so")


def sources(distribution: Distribution, contents: Contents) -> dict[str, str]:
    """Map paths in the wheel to source files and folders. Generated stubs count as sources."""
    project, config = distribution.project, distribution.config
    found = {}
    for entry, name in config.files.items():
        if not is_label(name):
            source = project.root / name
            is_into_folder = entry.endswith("/") or Path(entry) == Path()
            inner = source.name if is_into_folder and not source.is_dir() else ""
            found[place_of(str(Path(entry, inner)))] = os.path.normpath(source)
    generators = set(map(project.absolute, config.stubgen))
    for stub in (member for member in contents.members if member.files_key in generators):
        (copy := project.artifacts / "stubs" / stub.path).parent.mkdir(parents=True, exist_ok=True)
        found[stub.path] = str(shutil.copyfile(stub.source, copy))
    return found


def outputs(job: Job, contents: Contents) -> list[tuple[str, Output]]:
    """Each label to build, and what becomes of its files."""
    distribution = job.distribution
    if contents.adopted:
        label = distribution.project.absolute(distribution.config.target)
        return [(label, {"kind": "wheel", "place": ".", "path": str(contents.adopted)})]
    found: list[tuple[str, Output]] = []
    for entry, label in distribution.labels.items():
        place = place_of(path := str(Path(entry)))
        if file := next((one for one in contents.members if one.path == path), None):
            found.append((label, {"kind": "file", "place": place, "path": str(file.source)}))
        else:
            found.append((label, {"kind": "folder", "place": place, "path": ""}))
    return found


def library_links(job: Job) -> dict[str, str]:
    """The toolchain's folders of shared libraries, by the name of the link that leads to each."""
    folders = job.toolchain.library_folders(job.plan.build.platform)
    return {name: str(folder) for name, folder in folders.items()}


def library_folders(job: Job) -> list[str]:
    """Where a binary searches, besides the folder of the project's own libraries."""
    external = filter(None, job.external_libraries.values())
    return [*library_links(job), *(f"{SITE_PACKAGES}/{one}" for one in dict.fromkeys(external))]


def importable_names(site: Path) -> tuple[str, ...]:
    """The topmost packages and modules. A namespace package is shared, so its members count."""

    def names(folder: Path, prefix: str) -> Iterator[str]:
        for path in folder.iterdir():
            stem = path.name.partition(".")[0]
            if not stem.isidentifier() or stem == "__pycache__":
                continue
            if path.is_dir() and not any(path.glob("__init__.*")):
                yield from names(path, f"{prefix}{stem}.")
            elif path.is_dir() or path.suffix in _MODULES:
                yield prefix + stem

    return tuple(sorted(set(names(site, ""))))


def write_view(view: Path, site: Path, recipe: Recipe) -> None:
    """Write the folder that editors and type checkers search, which never run the importer.

    A package that is all source links to its source folder, so that they see new files at once.
    """
    shutil.rmtree(view, ignore_errors=True)
    view.mkdir()
    for top in (path for path in site.iterdir() if not path.name.startswith(".")):
        source = recipe["sources"].get(top.name)
        if source is None and "." in recipe["sources"]:
            source = str(Path(recipe["sources"]["."], top.name))
        is_whole = source and (top / "__init__.py").exists()
        texts = (path.relative_to(top) for path in top.rglob("*.py*") if path.suffix in _MODULES)
        if source and is_whole and all(Path(source, name).exists() for name in texts):
            (view / top.name).symlink_to(source)
        else:
            (view / top.name).symlink_to(Path("..", CURRENT, top.name))
