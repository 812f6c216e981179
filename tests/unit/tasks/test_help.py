import os
import shlex
import subprocess

import pytest
from invoke.parser import Parser

from support import cli
from support.projects import EXAMPLE
from wheelyard.tasks import namespace


def test_help_says_what_it_is_and_lists_each_task_once(tmp_path):
    lines = cli.run("--help", cwd=tmp_path).stdout.splitlines()
    assert "manylinux wheels" in lines[0]
    first_words = [line.split()[0] for line in lines if line.startswith("  ") and line[2] != " "]
    assert sorted(word for word in first_words if word[0].islower()) == sorted(namespace.task_names)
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


@pytest.mark.parametrize("name", namespace.task_names)
def test_a_tasks_help_has_its_name_its_arguments_and_an_example_that_parses(tmp_path, name):
    text = cli.run(name, "--help", cwd=tmp_path).stdout
    assert text == cli.run("-h", name, cwd=tmp_path).stdout
    parser = Parser(namespace.to_contexts())
    context = parser.contexts[name]
    arguments = [one.name.upper() for one in context.positional_args]
    assert text.startswith(" ".join(["Usage: wheelyard", name, *arguments, "[FLAGS]"]))
    assert all(f"  {flag} " in text for flag, one in context.flags.items() if not one.positional)
    words = shlex.split(text.splitlines()[-1].removeprefix("Example: wheelyard ").partition(">")[0])
    assert [one.name for one in parser.parse_argv(words)] == [name]


def test_bash_completes_tasks_and_flags(tmp_path):
    script = """source <(wheelyard --print-completion-script bash)
for line in "wheelyard releases.y" "wheelyard build --onl"; do
  COMP_WORDS=($line); _complete_wheelyard wheelyard "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}"
done"""
    env = os.environ | {"PATH": f"{cli.SCRIPTS}:{os.environ['PATH']}"}
    found = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=env, text=True)
    assert found.split() == ["releases.yank", "--only"]
