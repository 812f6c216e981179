"""Remote caches over HTTP. test_example.py covers a gRPC one."""

import json
import shutil

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support import cli
from support.projects import write_tiny
from support.remote_caches import free_port, http_server

pytestmark = pytest.mark.slow


def test_a_pull_request_reads_a_bucket_and_never_writes(workspace):
    user_files = {".bazelrc": "build --remote_upload_local_results\n"}
    write_tiny(workspace, user_files, **{"remote-cache": {"url": "gs://acme/bazel"}})
    with http_server() as bucket:

        def build(answer, event):
            env = {"STORAGE_EMULATOR_HOST": bucket.url, "GITHUB_EVENT_NAME": event}
            words = ("build", "--", "--disk_cache=", f"--copt=-DANSWER={answer}")
            return cli.where_actions_ran(cli.run(*words, cwd=workspace, env=env).stderr)

        build(101, "push")
        stored = dict(bucket.objects)
        assert {path.rpartition("/")[0] for path in stored} == {"/acme/bazel/ac", "/acme/bazel/cas"}
        assert "remote cache hit" not in build(102, "pull_request")
        assert build(101, "pull_request") == {"internal", "remote cache hit"}
        assert bucket.objects == stored


@pytest.mark.parametrize(
    ("scheme", "warning"), [("grpc", "continuing without the cache"), ("http", "a request to")]
)
def test_a_cache_that_is_down_stops_no_release(workspace, scheme, warning):
    url = f"{scheme}://127.0.0.1:{free_port()}"
    write_tiny(workspace, **{"remote-cache": {"url": url}})
    words = ("release", "--", "--remote_retries=0", f"--copt=-DNOT_CACHED_{scheme}")
    log = cli.run(*words, cwd=workspace).stderr
    assert f"warning: {warning} {url}" in log


def write_service_account(path, token_uri):
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        *formats, serialization.NoEncryption()
    )
    account = {"type": "service_account", "private_key": key.decode(), "token_uri": token_uri}
    names = dict.fromkeys(("client_id", "client_email", "private_key_id"), "ci@example.invalid")
    path.write_text(json.dumps(account | names))


def test_a_service_account_signs_in_and_a_missing_one_stops_no_build(workspace, tmp_path):
    env = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "key.json")}
    with http_server() as bucket:
        user_files = {".bazelrc": f"build --remote_cache={bucket.url}\n"}  # Keeps it on loopback.
        write_tiny(workspace, user_files, **{"remote-cache": {"url": "gs://acme"}})
        write_service_account(tmp_path / "key.json", f"{bucket.url}/token")
        log = cli.run("build", "--", "--copt=-DSIGNED_IN", cwd=workspace, env=env).stderr
        assert bucket.logins == {"Bearer from-the-key"}
        assert "from-the-key" not in log
        (tmp_path / "key.json").unlink()
        assert "without the cache gs://acme" in cli.run("build", cwd=workspace, env=env).stderr


def test_outputs_evicted_from_the_cache_are_built_again(workspace, tmp_path):
    """Bazel downloads no file that it does not need yet, such as the headers here."""
    write_tiny(workspace, pythons=["3.12", "3.13"])

    def build(python, answer):
        # No other test has this variable or these answers, so each action runs, and is stored.
        own = (f"--disk_cache={tmp_path}/cache", "--action_env=OWN=1", f"--copt=-DANSWER={answer}")
        return cli.run("build", f"--only={python}-*", "--", *own, cwd=workspace).stderr

    build("cp312", 301)
    build("cp313", 301)
    assert cli.where_actions_ran(build("cp312", 301)) == {"internal", "disk cache hit"}
    shutil.rmtree(tmp_path / "cache")
    assert "CacheNotFoundException" in build("cp312", 302)
