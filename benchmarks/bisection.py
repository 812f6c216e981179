"""Time `bisect` on 64 commits against `git bisect run` of the same task. Exit with 1 on a miss."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import report, timed, with_edit

from support import caches, cli, projects

COMMITS, CULPRIT = 64, 41


def write_history(root: Path) -> list[str]:
    """Each commit edits the C++ runtime. The culprit also breaks one of its tests."""
    commits, source = [cli.commit_all(root)], root / "core/ops.cc"
    text = source.read_text()
    for number in range(1, COMMITS + 1):
        source.write_text(with_edit(text, number))
        if number == CULPRIT:
            with next(root.glob("core/*_test.cc")).open("a") as test:
                test.write("#include <cstdlib>\nint broken = (std::exit(1), 0);\n")
        cli.git(root, "commit", "--all", f"--message=Change {number}")
        commits.append(cli.git(root, "rev-parse", "HEAD").strip())
    return commits


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        root = projects.copy_unignored(projects.EXAMPLE, Path(scratch))
        commits = write_history(root)
        # As after a red nightly: the good commit has been built, and the bad one has just failed.
        for commit, status in ((commits[0], 0), (commits[-1], 1)):
            cli.git(root, "checkout", commit)
            cli.run("build", "--test", cwd=root, status=status)
        subprocess.run(["cp", "-a", cache / "actions", cache / "warm"], check=True)

        def ours() -> None:
            words = f"--good={commits[0]}", "--", "build", "--test"
            found = cli.run_json("bisect", *words, cwd=root, program=cli.SCRIPTS / "wheelyard")
            assert found["culprit"] == commits[CULPRIT]

        def peer() -> None:
            cli.git(root, "bisect", "start", commits[-1], commits[0])
            log = cli.git(root, "bisect", "run", cli.SCRIPTS / "wheelyard", "build", "--test")
            assert f"{commits[CULPRIT]} is the first bad commit" in log

        own = timed(ours)
        (cache / "actions").rename(cache / "used")  # Neither side gets the other's results.
        (cache / "warm").rename(cache / "actions")
        other = timed(peer)
    figure = f"{own:.0f} s against {other:.0f} s: {own / other:.2f}x"
    report([(f"Bisect {COMMITS} commits", figure, "Faster", own < other)])


if __name__ == "__main__":
    main()
