"""Time `github.rollback` against `git log`, and time and score `classify`. Exit 1 on a miss."""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed

from support import cli, projects
from wheelyard.ci.rollback import classify

EXAMPLES = projects.REPOSITORY / "tests/unit/ci/rollback/examples.jsonl"
MESSAGES = Path(__file__).with_name("rollback_messages.jsonl")  # Invented, and model-labelled.
COMMITS = 50_000
MEGABYTE = 1_000_000
SHA = "a1" * 20
BODY = (
    "The allocator kept each buffer until its stream ended, so a long job ran out of memory.\n"
    "It now returns a buffer to the pool as soon as the last kernel that reads it is done.\n\n"
) * 3 + "Signed-off-by: Test <test@example.invalid>\n"
# Each is repeated to fill a message, as a worst case for example of the patterns.
FILLERS = [
    *("a", " ", "\n", "#1", "1", "a/", "(", "[", "`", '"', "<!--", "```\n", "> ", "https://a/"),
    *("revert ", "Revert\n", 'Revert "', "reland ", "roll back the ", "reverts #1 ", "#1, "),
    *('* Revert "A (#1)"\n', f"This reverts commit {SHA}.\n", "Refs: #1\n", "PR-URL: \n"),
    *("#1 so revert it\n\n", "PRs 1, ", "roll it "),
]


def make_history(folder: Path) -> None:
    """One commit in 50 reverts an earlier example, and example in 50 is a labelled example."""
    lines = EXAMPLES.read_text(encoding="utf-8").splitlines()
    examples = [json.loads(line)["message"] for line in lines]
    rng = random.Random(0)
    cli.git(folder, "init", "--initial-branch=main")
    command = ["git", "fast-import", "--quiet"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, bufsize=0) as git:
        for number in range(1, COMMITS + 1):
            message = f"Change part {number} (#{number})\n\n{BODY}"
            if number % 50 == 0:
                target = number - rng.randrange(1, 20)
                git.stdin.write(b"get-mark :%d\n" % target)
                sha = git.stdout.readline().decode().strip()
                title = f'Revert "Change part {target} (#{target})" (#{number})'
                message = f"{title}\n\nThis reverts commit {sha}.\n\n{BODY}"
            elif number % 50 == 25:
                message = rng.choice(examples)
            head = f"commit refs/heads/main\nmark :{number}\n"
            head += f"committer Test <> {1_600_000_000 + number} +0000\n"
            git.stdin.write(f"{head}data {len(message.encode())}\n{message}\n".encode())


def time_scan(folder: Path) -> Row:
    def ours() -> None:
        words = ("--dry-run", "--since=2020-01-01", "--repo=acme/runtime")
        found = cli.run_json(
            "github.rollback", *words, cwd=folder, program=cli.SCRIPTS / "wheelyard"
        )
        assert sum(result["action"] == "found" for result in found) >= COMMITS // 50

    def git_log() -> None:
        subprocess.run(["git", "log"], cwd=folder, stdout=subprocess.DEVNULL, check=True)

    our_time, git_time, figure = compare(7, lambda: timed(ours), lambda: timed(git_log))
    target = f"`git log` + 2 s = {git_time + 2:.1f} s"
    return f"{COMMITS:,} commits", figure, target, our_time <= git_time + 2


def time_long_messages() -> Row:
    def seconds(start: str, filler: str, size: int) -> float:
        message = start + filler * (size // len(filler))
        return min(timed(lambda: classify(message, "acme/runtime")) for _ in range(2))

    pairs = [
        (seconds(start, filler, MEGABYTE), seconds(start, filler, MEGABYTE // 10))
        for filler in FILLERS
        for start in ("Revert ", "Revert it\n\nThis reverts ")
    ]
    ratio = max(long / short for long, short in pairs)
    figure = f"at most {ratio:.1f}x, and {max(pairs)[0]:.2f} s ({len(pairs)} shapes)"
    return "`classify`, 1 MB against 0.1 MB", figure, "linear: 10x, or 20x with noise", ratio <= 20


def score_accuracy() -> Row:
    """A verdict is right if it names at least example target, and only labelled ones."""
    labelled = claimed = right = 0
    for example in map(json.loads, MESSAGES.read_text(encoding="utf-8").splitlines()):
        verdict = classify(example["message"], example["repo"])
        expected, named = {*example["prs"], *example["commits"]}, {*verdict.prs, *verdict.commits}
        labelled += bool(expected)
        claimed += bool(named)
        right += bool(named) and named <= expected
    figure = f"{right} of {labelled} found; {right} of {claimed} verdicts right"
    met = right >= 0.95 * labelled and right >= 0.98 * claimed
    return "Rollbacks that name a target", figure, "95% found; 98% right", met


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        make_history(Path(scratch))
        report([time_scan(Path(scratch)), time_long_messages(), score_accuracy()])


if __name__ == "__main__":
    main()
