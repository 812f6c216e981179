"""A git repository to lint, and pylint's own command as the judge."""

import json
import os
import re
import subprocess
import textwrap

from support import cli

QUIET = "[MAIN]\ndisable=missing-docstring,too-few-public-methods\n"
COPIED = "".join(f"    total += number * {factor}\n" for factor in range(2, 8))
DUPLICATE = f"def scale(number):\n    total = 0\n{COPIED}    return total\n"


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        return cli.git(self.root, *words).strip()

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(
                    text if isinstance(text, bytes) else textwrap.dedent(text).encode()
                )

    def commit(self, files):
        self.write(files)
        return cli.commit_all(self.root)

    def lint(self, *words, status=1, cwd=".", **options):
        return cli.run("lint", *words, cwd=self.root / cwd, status=status, **options)

    def judged(self, *words, env=None):
        """wheelyard's findings, whether they fail the run, and what it said."""
        return self._judged("wheelyard", "lint", "--format=json", *words, env=env)

    def findings(self, *words, env=None):
        return self.judged(*words, env=env)[0]

    def symbols(self, *words, env=None):
        return [(found["path"], found["symbol"]) for found in self.findings(*words, env=env)]

    def pylint(self, *words, env=None):
        """The findings of one serial run on every file, and whether they fail it."""
        names = self.git("ls-files", "-z", "-co", "--exclude-standard", "*.py").split("\0")
        files = sorted(name for name in names if (self.root / name).is_file())
        options = "--output-format=json", "--persistent=n", "--jobs=1"
        return self._judged("pylint", *options, *words, "--", *files, env=env)[:2]

    def _judged(self, program, *words, env):
        done = subprocess.run(
            [cli.SCRIPTS / program, *words],
            cwd=self.root,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.stdout, done.stderr
        return comparable(json.loads(done.stdout)), done.returncode != 0, done.stderr


def comparable(findings):
    """pylint quotes whichever copy of duplicated code comes first in memory."""
    for finding in findings:
        if finding["symbol"] == "duplicate-code":
            finding["message"] = re.match(r".*(\n==.*)+", finding["message"])[0]
    return findings


def plugin(body, message="W9901"):
    """The source of a plugin whose checker has these methods, and the message `custom`."""
    return (
        "import os, pathlib, signal, time\n"
        "from pylint.checkers import BaseChecker\n"
        "def register(linter):\n"
        "    linter.register_checker(Custom(linter))\n"
        "class Custom(BaseChecker):\n"
        "    name = 'ours'\n"
        f"    msgs = {{{message!r}: ('%s', 'custom', '')}}\n"
    ) + textwrap.indent(textwrap.dedent(body), "    ")
