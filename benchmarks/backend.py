"""Time the build backend on the example against plain Bazel. Exit with 1 on a miss."""

import itertools
import marshal
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed

from support import backend, caches, cli, projects
from wheelyard.bazel import bazelrc, launcher
from wheelyard.core import project
from wheelyard.toolchains.locked_tools import LockedTools


def run(*words: object, cwd: Path, env: dict[str, str] | None = None) -> float:
    command, variables = list(map(str, words)), os.environ | (env or {})
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return timed(
        lambda: subprocess.run(command, cwd=cwd, env=variables, check=True, capture_output=True)
    )


def repeated_install(root: Path, scratch: Path, cache: Path) -> Row:
    venv = scratch / "with-wheelyard"
    run(sys.executable, "-m", "venv", venv, cwd=scratch)
    run(
        venv / "bin/pip",
        "install",
        projects.copy_unignored(projects.REPOSITORY, scratch / "w"),
        cwd=root,
    )
    run(venv / "bin/pip", "install", "--upgrade", "pip", cwd=root)
    loaded = project.find(root)
    bazel = launcher.choose(root, LockedTools(loaded.distributions[0]))

    def install() -> float:
        flags = ("--no-build-isolation", "--disable-pip-version-check")  # That asks the index.
        return run(venv / "bin/pip", "install", *flags, ".", cwd=root)

    def no_op() -> float:
        startup = [*bazelrc.STARTUP_FLAGS, f"--bazelrc={next(cache.glob('artifacts/*/bazelrc'))}"]
        flags = [f"--config={loaded.config.matrix[0]}", f"--//wheelyard:version={loaded.version}"]
        words = [*startup, "build", *flags, "//bindings:_core"]
        return run(bazel.bazelisk, *words, cwd=root, env=bazel.variables)

    install()
    ours, peer, figure = compare(7, install, no_op)
    return "Repeated `pip install --no-build-isolation .`", figure, "3 s more", ours - peer < 3


def isolated_install(root: Path, scratch: Path) -> Row:
    """After `repeated_install`. Downloads come from pip's cache, and Bazel has nothing to do."""
    url, counts = (scratch / "w").as_uri(), {}
    config = (root / "pyproject.toml").read_text()

    def install(requirement: str) -> float:
        (root / "pyproject.toml").write_text(config.replace('"wheelyard"', f'"{requirement}"'))
        words = [scratch / "with-wheelyard/bin/pip", "install", "-v", "--no-deps", "."]
        started = time.perf_counter()
        log = subprocess.check_output(words, cwd=root, stderr=subprocess.STDOUT, text=True)
        # Indented once: neither the project itself, nor what builds the backend.
        lines = re.findall(r"(?m)^  Successfully installed (.*)", log)
        counts[requirement] = len(" ".join(lines).split())
        return time.perf_counter() - started

    light, full = f"wheelyard-backend @ {url}#subdirectory=backend", f"wheelyard @ {url}"
    ours, peer, figure = compare(3, lambda: install(light), lambda: install(full))
    (root / "pyproject.toml").write_text(config)
    figure += f"; {counts[light]} packages against {counts[full]}"
    return "Isolated `pip install .`, against all of wheelyard", figure, "Faster", ours < peer


def editable(root: Path, scratch: Path, cache: Path) -> list[Row]:
    installed, in_place = (
        backend.install(backend.call(hook, root, scratch / hook), scratch / f"{hook}-venv")
        for hook in ("build_wheel", "build_editable")
    )
    recipe = marshal.loads(next(cache.glob("editable/*/recipe.marshal")).read_bytes())
    source, numbers = root / "core/ops.cc", itertools.count()
    text = source.read_text()

    def import_with(python: Path) -> float:
        return run(python, "-c", "import yardrt", cwd=scratch)

    def edit() -> None:
        source.write_text(f"{text}\nint edited = {next(numbers) + 1};\n")

    def edit_and_import() -> float:
        edit()
        return import_with(in_place)

    def edit_and_build() -> float:
        edit()
        return run(*recipe["command"], "//bindings:_core", cwd=root, env=recipe["env"])

    ours, peer, figure = compare(41, lambda: import_with(in_place), lambda: import_with(installed))
    rows = [("Import, nothing changed", figure, "50 ms more", ours - peer < 0.05)]
    ours, peer, figure = compare(7, edit_and_import, edit_and_build)
    return [*rows, ("Edit a C++ file, and import", figure, "1 s more", ours - peer < 1)]


def large_editable(scratch: Path) -> Row:
    """2,500 modules in the package, and 2,500 headers that a glob gives to the extension."""
    names = [f"{number // 50}/{number % 50}" for number in range(2500)]
    files = {f"tiny/p{name.replace('/', '/m')}.py": "" for name in names}
    files |= {f"headers/{name}.h": "" for name in names}
    root = projects.write_tiny(scratch / "large", files, pythons=[backend.PYTHON])
    projects.edit(root / "BUILD.bazel", '["ext.c"]', '["ext.c"] + glob(["headers/**"])')
    cli.run("toolchains.lock", cwd=root)
    installed, in_place = (
        backend.install(
            backend.call(hook, root, root.with_name(f"large-{hook}")), scratch / hook / "large"
        )
        for hook in ("build_wheel", "build_editable")
    )
    ours, peer, figure = compare(
        41, *(partial(run, one, "-c", "import tiny", cwd=scratch) for one in (in_place, installed))
    )
    return "The same with 5,000 source files", figure, "50 ms more", ours - peer < 0.05


def main() -> None:
    with caches.scratch_cache() as cache, tempfile.TemporaryDirectory() as name:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        scratch = Path(name)
        root = projects.copy_unignored(projects.EXAMPLE, scratch / "runtime")
        projects.update_config(root, pythons=[backend.PYTHON], platforms=[projects.X86_64])
        cli.run("toolchains.lock", cwd=root)
        cli.commit_all(root)
        rows = [repeated_install(root, scratch, cache), isolated_install(root, scratch)]
        rows += editable(root, scratch, cache)
        rows.insert(-1, large_editable(scratch))
    report(rows)


if __name__ == "__main__":
    main()
