"""Time a release of 20,000 files with an sdist against hatchling. Exit with 1 on a miss."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import compare, report, timed

from support import caches, cli, projects

FILES, ROUNDS = 20_000, 3
MODULES = 2_000
HATCHLING = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "tiny"
version = "1.0"
"""


def write_project(root: Path) -> Path:
    """Modules and headers of about 2 kB, as in a framework's wheel."""
    texts = {"tiny/__init__.py": ""}
    for number in range(FILES):
        names = [f"item_{number}_{line}" for line in range(60)]
        if number < MODULES:
            body = "".join(f"def {name}(x):\n    return x\n" for name in names)
            texts[f"tiny/p{number // 50}/m{number % 50}.py"] = body
            texts[f"tiny/p{number // 50}/__init__.py"] = ""
        else:
            body = "".join(f"int {name}(const char *x);\n" for name in names)
            texts[f"tiny/include/d{number // 50}/h{number % 50}.h"] = body
    projects.write_pure(root, sdist=True, abi="pure")
    projects.write_files(root, texts)
    cli.commit_all(root)
    return root


def main() -> None:
    with tempfile.TemporaryDirectory() as name, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        scratch = Path(name)
        root, other = write_project(scratch / "ours"), scratch / "peer"
        shutil.copytree(root / "tiny", other / "tiny")
        (other / "pyproject.toml").write_text(HATCHLING)
        python = scratch / "venv/bin/python"
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "build", "hatchling"], check=True)
        cli.run("toolchains.install", cwd=root)

        def release() -> float:
            for folder in (scratch / "releases", cache / "wheel-tests", cache / "sdists"):
                shutil.rmtree(folder, ignore_errors=True)
            words = "release", f"--to={scratch}/releases"
            return timed(lambda: cli.run(*words, cwd=root, program=cli.SCRIPTS / "wheelyard"))

        def build() -> float:
            command = [python, "-m", "build", "--no-isolation"]
            return timed(
                lambda: subprocess.run(command, cwd=other, check=True, capture_output=True)
            )

        ours, peer, figure = compare(ROUNDS, release, build)
    report([(f"Release of {FILES:,} files, with an sdist", figure, "1.5x", ours <= 1.5 * peer)])


if __name__ == "__main__":
    main()
