"""Compare two small wheels, given as their files."""

from support.wheels import make_wheel
from wheelyard.core.config_tables import Api
from wheelyard.release.compare import stage


def compare_folders(folder, **settings):
    return stage.compare_paths(folder / "old", folder / "new", Api(**settings))


def compare_files(folder, old, new, **settings):
    """A string stands for the text of pkg/__init__.py."""
    for side, version, files in (("old", "1.0", old), ("new", "1.1", new)):
        files = files if isinstance(files, dict) else {"pkg/__init__.py": files}
        make_wheel(folder / side, version, files=files)
    return compare_folders(folder, **settings)


def breaks(result):
    return [change.name for change in result.breaks]


def names(result):
    return [change.name for change in result.changes if not change.kind.endswith("-lost")]


def classes(names):
    """Source that declares each of these names."""
    return "".join(f"class {name}: ...\n" for name in names.split())
