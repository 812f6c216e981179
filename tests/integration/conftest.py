"""The tests below may run Bazel, install toolchains and reach the package registries."""

import json
import shlex
from pathlib import Path

import pytest

from support import projects
from wheelyard.core import files


@pytest.fixture(scope="session")
def _home(tmp_path_factory):
    """The user's own, for its mirrors, but with a .bazelrc that suits servers of a few minutes."""
    home = tmp_path_factory.mktemp("home")
    for path in Path.home().glob("*"):
        if path.name != ".bazelrc":
            (home / path.name).symlink_to(path)
    # Java's optimising compiler costs more than it saves here, except for SHA-256: it alone
    # uses the processor's instructions for that, and Bazel hashes gigabytes of toolchains.
    directives = home / "java-compiler.json"
    excluded = {"sun/security/provider/*.*": False, "*.*": True}
    directives.write_text(
        json.dumps([{"match": code, "c2": {"Exclude": out}} for code, out in excluded.items()])
    )
    profiled = ("Calls", "Branches", "VirtualCalls", "InlinedCalls", "Checkcasts")
    options = (
        "-XX:+UnlockDiagnosticVMOptions",
        f"-XX:CompilerDirectivesFile={directives}",
        "-XX:-DisplayVMOutput",
        *(f"-XX:-C1Profile{kind}" for kind in profiled),
        "-XX:+UseSerialGC",
        "-Xms1g",
        "-Xmn512m",
    )
    lines = (f"startup --host_jvm_args={shlex.quote(one)}\n" for one in options)
    (home / ".bazelrc").write_text("".join(lines))
    return home


@pytest.fixture(scope="session", autouse=True)
def cache(_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(_home))
        patch.setenv("PIP_COMPILE", "false")  # What a test installs runs once or twice.
        yield files.cache_folder()


@pytest.fixture(scope="session")
def _workspace_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("work") / "déjà vu"


@pytest.fixture
def workspace(_workspace_folder):
    """An empty folder. It has one path for all tests, so that they share a Bazel server."""
    _workspace_folder.mkdir(exist_ok=True)
    projects.empty(_workspace_folder)
    return _workspace_folder
