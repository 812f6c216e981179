import os
import subprocess

import pytest

from support import cli
from support.projects import EXAMPLE
from wheelyard.tasks import namespace


def test_help_says_what_it_is_and_lists_each_task_once(tmp_path):
    lines = cli.run("--help", cwd=tmp_path).stdout.splitlines()
    assert "manylinux wheels" in lines[0]
    first_words = [line.split()[0] for line in lines if line.startswith("  ") and line[2] != " "]
    assert sorted(word for word in first_words if word[0] != "-") == sorted(namespace.task_names)
    assert "--pty" not in "".join(lines)


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("word", ["--help", "matrix"])
def test_a_closed_pipe_is_no_error(word, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    command = [cli.SCRIPTS / "wheelyard", word]
    done = subprocess.run(command, cwd=EXAMPLE, env=env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
