"""Follow docs/tutorial.md: write its files, run its commands and compare their output."""

import os
import re
import shutil
import subprocess

import pytest

from support import cli, projects

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^(?:`([^`\n]+)`:\n\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_shell(script, folder):
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": f"{cli.SCRIPTS}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, script + done.stderr[-6000:] + done.stdout
    return done.stdout


def test_the_tutorial_installs_a_wheel_and_then_edits_it_in_place(workspace):
    # With the example's pins, `toolchains.lock` only has to add the tutorial's Python.
    shutil.copy(projects.EXAMPLE / "wheelyard.lock", workspace)
    tutorial = (projects.REPOSITORY / "docs/tutorial.md").read_text(encoding="utf-8")
    output = ""
    for name, language, content in BLOCK.findall(tutorial):
        if name:
            projects.write_files(workspace, {name: content})
        elif language == "sh":
            output = run_shell(content, workspace)
        else:
            assert language == "text", f"this block is no file, command or output:\n{content}"
            for line in content.splitlines():
                assert line.removesuffix("...") in output
    assert output.endswith("Goodbye, wheels!\n")
