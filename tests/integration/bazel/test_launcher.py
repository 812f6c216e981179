import json
import os

from support import cli
from support.projects import X86_64, write_files, write_tiny
from wheelyard.toolchains.bazel_version import DEFAULT as BAZEL_VERSION


def write_script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def test_another_version_is_fetched_by_bazelisk_and_not_replaced(workspace, gcs_server):
    mirror = f"BAZELISK_BASE_URL={gcs_server.url}/mirror"
    write_tiny(workspace, {".bazelversion": "7.6.1\n", ".bazeliskrc": mirror})
    gcs_server.buckets["mirror"] = {}
    assert "7.6.1" in cli.error_of("test", cwd=workspace)
    assert gcs_server.requests[0].path == "/mirror/7.6.1/bazel-7.6.1-linux-x86_64"


def test_tools_bazel_wraps_the_locked_bazel(workspace):
    write_tiny(workspace)
    write_script(workspace / "tools/bazel", '"$BAZEL_REAL" --version; exec "$BAZEL_REAL" "$@"')
    done = cli.run("check", "--format=json", cwd=workspace)
    assert f"bazel {BAZEL_VERSION}" in done.stderr
    assert json.loads(done.stdout)["checks"][X86_64][1]["detail"] == "//:ext"
    assert "--output_file" not in next(workspace.rglob("without-cuda/bazel.log")).read_text()


def test_a_bazelisk_on_path_is_the_one_that_runs(workspace, tmp_path):
    write_tiny(workspace)
    write_script(tmp_path / "bazelisk", 'echo "ours was asked for $USE_BAZEL_VERSION"; exit 1')
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "USE_BAZEL_VERSION": "8.0.0"}
    assert "ours was asked for 8.0.0" in cli.error_of("test", cwd=workspace, env=env)
