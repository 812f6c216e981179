import json

import pytest
import tomli_w

from support import cli
from support.projects import AARCH64, EXAMPLE, copy_unignored, update_config, write_tiny
from support.remote_caches import free_port, worker

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"remote-execution": {"url": "grpcs://me:hunter2@a"}}, "holds credentials"),
        ({"remote-execution": {"url": "https://a"}}, "remote-execution.url"),
        ({"remote-execution": {"url": "grpc://a", "jobs": 0}}, "out of range"),
        ({"remote-execution": {"url": "grpc://a", "properties": {"a": "b\nc"}}}, "not one line"),
        (
            {"remote-execution": {"url": "grpc://a"}, "remote-cache": {"url": "gs://b"}},
            "gRPC cache",
        ),
    ],
)
def test_a_wrong_setting_is_refused(tmp_path, settings, cause):
    error = cli.run("matrix", cwd=write_tiny(tmp_path, **settings), status=2).stderr
    assert cause in error
    assert "hunter2" not in error


def test_a_service_that_is_down_stops_no_release(workspace):
    url = f"grpc://127.0.0.1:{free_port()}"
    write_tiny(workspace, **{"remote-execution": {"url": url}})
    log = cli.run("release", "--", "--remote_retries=0", "--copt=-DNO_WORKER", cwd=workspace).stderr
    assert f"warning: continuing without the remote execution at {url}" in log


def test_a_worker_builds_and_tests_the_cuda_example_with_the_local_bytes(workspace, tmp_path):
    update_config(copy_unignored(EXAMPLE, workspace), sdist=False)

    def build(*flags, env=None):
        words = (
            "build",
            "--test",
            f"--only=cp312-{AARCH64}",
            "--format=json",
            "--",
            "--disk_cache=",
        )
        done = cli.run(*words, *flags, cwd=workspace, env=env)
        return json.loads(done.stdout)["wheels"][0]["sha256"], cli.where_actions_ran(done.stderr)

    local, _ = build()
    cli.run("clean", cwd=workspace)
    with worker(tmp_path / "worker") as table:
        with (workspace / "pyproject.toml").open("a") as config:
            config.write(tomli_w.dumps({"tool": {"wheelyard": {"remote-execution": table}}}))
        assert build() == (local, {"internal", "remote"})
        _, places = build("--copt=-DPROPOSED", env={"GITHUB_EVENT_NAME": "pull_request"})
    assert "remote" not in places
