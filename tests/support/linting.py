"""A git repository to lint, with pylint's own command as the reference."""

import dataclasses
import json
import re
import textwrap

from support import cli
from wheelyard.ci.lint.protocol import Finding

QUIET_CONFIG = "[MAIN]\ndisable=missing-docstring,too-few-public-methods\n"
COPIED = "".join(f"    total += number * {factor}\n" for factor in range(2, 8))
DUPLICATE = f"def scale(number):\n    total = 0\n{COPIED}    return total\n"


def write_files(root, files):
    """Write each file, or delete it if its text is None."""
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        return cli.git(self.root, *args).strip()

    def write(self, files):
        write_files(self.root, files)

    def commit(self, files):
        self.write(files)
        return cli.commit_all(self.root)

    def lint(self, *args, status=1, cwd=".", **options):
        return cli.run("lint", *args, cwd=self.root / cwd, status=status, **options)

    def run_json(self, *args, env=None):
        """Return wheelyard's findings, whether they fail the run, and its stderr."""
        return self._run_json("wheelyard", "lint", "--format=json", *args, env=env)

    def findings(self, *args, env=None):
        return self.run_json(*args, env=env)[0]

    def symbols(self, *args, env=None):
        return [(found["path"], found["symbol"]) for found in self.findings(*args, env=env)]

    def pylint(self, *args, env=None):
        """Return the findings of one serial run on every file, and whether they fail it."""
        names = self.git("ls-files", "-z", "-co", "--exclude-standard", "*.py").split("\0")
        files = sorted(name for name in names if (self.root / name).is_file())
        options = "--output-format=json", "--persistent=n", "--jobs=1"
        return self._run_json("pylint", *options, *args, "--", *files, env=env)[:2]

    def _run_json(self, program, *args, env):
        done = cli.attempt(*args, cwd=self.root, env=env, program=program)
        assert done.stdout, done.stderr
        return comparable(json.loads(done.stdout)), done.returncode != 0, done.stderr


def comparable(findings):
    """Drop the code from `duplicate-code`: pylint quotes whichever copy is first in memory."""
    for finding in findings:
        if finding["symbol"] == "duplicate-code":
            finding["message"] = re.match(r".*(\n==.*)+", finding["message"])[0]
    return findings


def plugin(body, message="W9901"):
    """Return the source of a plugin whose checker has these methods, and the message `custom`."""
    return (
        "import os, pathlib, signal, time\n"
        "from pylint.checkers import BaseChecker\n"
        "def register(linter):\n"
        "    linter.register_checker(Custom(linter))\n"
        "class Custom(BaseChecker):\n"
        "    name = 'ours'\n"
        f"    msgs = {{{message!r}: ('%s', 'custom', '')}}\n"
    ) + textwrap.indent(textwrap.dedent(body), "    ")


def make_finding(line=1, message="Bad", **fields):
    """Return a warning in a.py, with any of its `fields` replaced."""
    default = Finding("warning", "a", "", line, 0, None, None, "a.py", "bad", message, "W0001")
    return dataclasses.replace(default, **fields)
