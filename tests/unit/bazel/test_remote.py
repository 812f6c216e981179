import pytest

from wheelyard.bazel.remote import Remote
from wheelyard.core.config_tables import RemoteCache, RemoteExecution

SERVICE = RemoteExecution("GRPCS://a", "main", 50, {"pool": "large"})


def test_a_push_runs_on_the_workers_and_a_pull_request_only_reads_their_cache():
    reading = [
        "--remote_cache=grpcs://a",
        "--remote_instance_name=main",
        "--remote_default_exec_properties=pool=large",
    ]
    remote, pull_request = Remote(None, SERVICE), {"GITHUB_EVENT_NAME": "pull_request"}
    assert remote.defaults({}) == [*reading, "--remote_executor=grpcs://a", "--jobs=50"]
    assert remote.required({}) == []
    assert remote.defaults(pull_request) == reading
    assert remote.required(pull_request) == [
        "--remote_executor=",
        "--noremote_upload_local_results",
    ]


@pytest.mark.parametrize(
    ("upload", "env", "uploads"),
    [
        ("always", {"GITHUB_EVENT_NAME": "push", "GITHUB_HEAD_REF": ""}, True),
        ("always", {"GITHUB_EVENT_NAME": "pull_request_target"}, False),
        ("always", {"CI_MERGE_REQUEST_IID": "7"}, False),
        ("in-ci", {"CI": "true", "BUILDKITE_PULL_REQUEST": "false"}, True),
        ("in-ci", {"CI": "true", "BUILDKITE_PULL_REQUEST": "7"}, False),
        ("in-ci", {}, False),
        ("never", {"CI": "true"}, False),
    ],
)
def test_uploads_follow_the_setting_and_never_come_from_a_pull_request(upload, env, uploads):
    assert (Remote(RemoteCache("gs://a", upload=upload)).required(env) == []) == uploads


def test_a_bucket_is_reached_with_the_users_google_credentials():
    assert Remote(RemoteCache("GS://acme/bazel/")).defaults({}) == [
        "--remote_cache=https://storage.googleapis.com/acme/bazel",
        "--google_default_credentials",
    ]


@pytest.mark.parametrize(
    ("status", "line", "is_usable", "warning"),
    [
        (1, "ERROR: a.c: Compiling failed", True, ""),
        (0, "WARNING: Remote Cache: 500", True, "a request to grpc://a failed: 500"),
        (34, "ERROR: refused", False, "continuing without the cache grpc://a: ERROR: refused"),
        (2, "ERROR: Error initializing RemoteModule", False, "continuing without"),
    ],
)
def test_only_an_outage_disables_the_cache(tmp_path, capsys, status, line, is_usable, warning):
    (tmp_path / "log").write_text(f"{line}\n")
    assert Remote(RemoteCache("grpc://a")).is_usable(status, tmp_path / "log") == is_usable
    printed = capsys.readouterr().err
    assert warning in printed
    assert bool(printed) == bool(warning)
