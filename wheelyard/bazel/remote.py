"""The flags for a remote cache, and what Bazel says of it."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from wheelyard.core import console
from wheelyard.core.config import RemoteCache

_GCS = "https://storage.googleapis.com"
_REMOTE_ERROR = 34
_UNUSABLE = re.compile(r"ERROR: (Failed to query remote|Error initializing RemoteModule)")
_FAILED_REQUEST = "WARNING: Remote Cache:"

# GitHub, GitLab, Buildkite, CircleCI and Jenkins.
_SIGNS_OF_A_PULL_REQUEST = (
    "GITHUB_HEAD_REF",
    "CI_MERGE_REQUEST_IID",
    "CI_EXTERNAL_PULL_REQUEST_IID",
    "BUILDKITE_PULL_REQUEST",
    "CIRCLE_PULL_REQUEST",
    "CHANGE_ID",
)
# Workflows on these events often check out a pull request's code.
_EVENTS_OF_A_PULL_REQUEST = ("pull_request", "issue_comment", "merge_group")


def address_flags(cache: RemoteCache, env: Mapping[str, str]) -> list[str]:
    scheme, _, rest = cache.url.partition("://")
    flags = [f"--remote_instance_name={cache.instance}"] * bool(cache.instance)
    if scheme.lower() != "gs":
        return [f"--remote_cache={scheme.lower()}://{rest}", *flags]
    path = quote(rest.rstrip("/"))
    if emulator := env.get("STORAGE_EMULATOR_HOST"):
        return [f"--remote_cache={emulator.rstrip('/')}/{path}", *flags]
    # A Bazel server that is already running would not see the variable.
    key = env.get("GOOGLE_APPLICATION_CREDENTIALS")
    login = (
        f"--google_credentials={Path(key).absolute()}" if key else "--google_default_credentials"
    )
    return [f"--remote_cache={_GCS}/{path}", login, *flags]


def upload_flags(cache: RemoteCache | None, env: Mapping[str, str]) -> list[str]:
    def is_set(name: str) -> bool:
        return env.get(name, "").lower() not in ("", "0", "false")

    if cache is None:
        return []
    on_event = env.get("GITHUB_EVENT_NAME", "").startswith(_EVENTS_OF_A_PULL_REQUEST)
    is_pull_request = on_event or any(map(is_set, _SIGNS_OF_A_PULL_REQUEST))
    wanted = cache.upload == "always" or (cache.upload == "in-ci" and is_set("CI"))
    return [] if wanted and not is_pull_request else ["--noremote_upload_local_results"]


def is_usable(cache: RemoteCache, status: int, log: Path) -> bool:
    """Also repeats Bazel's complaint, which on a terminal would only flash by."""
    with log.open(encoding="utf-8") as lines:
        complaints = [
            line.rstrip() for line in lines if line.startswith(("ERROR", _FAILED_REQUEST))
        ]
    if status == _REMOTE_ERROR or any(map(_UNUSABLE.match, complaints)):
        console.say(f"warning: going on without the cache {cache.url}: {''.join(complaints[:1])}")
        return False
    if failed := next((line for line in complaints if line.startswith(_FAILED_REQUEST)), None):
        console.say(
            f"warning: a request to {cache.url} failed:{failed.removeprefix(_FAILED_REQUEST)}"
        )
    return True
