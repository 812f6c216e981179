"""Set a binary's RUNPATH, so that it finds its libraries once the wheel is installed."""

from collections.abc import Iterator

from wheelyard.release.repair.bundle import LinkPlan
from wheelyard.release.wheel import install_paths


def patchelf_arguments(plan: LinkPlan) -> Iterator[list[str]]:
    """Yield the arguments that set the RUNPATH, unless it is already right."""
    old, new = plan.binary.rpaths, _runpath_entries(plan)
    if new != old:
        # Keep the project's RPATH: unlike a RUNPATH, it also applies to indirect dependencies.
        stays_rpath = not plan.binary.has_runpath and not set(new).isdisjoint(old)
        force = ["--force-rpath"] if stays_rpath else []
        yield [*force, "--set-rpath", ":".join(new)] if new else ["--remove-rpath"]


def _runpath_entries(plan: LinkPlan) -> tuple[str, ...]:
    name, entries = plan.binary.name, []
    if not plan.is_bundled:  # An entry that finds no needed library may be there for dlopen().
        relative = filter(install_paths.relative_to_origin, plan.binary.rpaths)
        entries = [
            entry
            for entry in relative
            if not install_paths.is_bazel_rpath(entry) and "*" not in entry
        ]
    reached = {install_paths.resolve_rpath(entry, name) for entry in entries}
    for folder in plan.library_folders:
        if folder not in reached:
            entries += install_paths.rpaths_to(folder, name)
    return tuple(dict.fromkeys([*entries, *plan.system_folders]))
