"""The flags for a remote cache and for remote execution, and what Bazel says of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from wheelyard.core import console
from wheelyard.core.config import RemoteCache, RemoteExecution

_GCS = "https://storage.googleapis.com"
_NO_UPLOAD = "--noremote_upload_local_results"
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


@dataclass(frozen=True)
class Remote:
    """The servers of a config, either of which may be absent."""

    cache: RemoteCache | None = None
    execution: RemoteExecution | None = None

    @property
    def name(self) -> str:
        if self.execution:
            return f"the remote execution at {self.execution.url}"
        return f"the cache {self.cache.url}" if self.cache else ""

    def defaults(self, env: Mapping[str, str]) -> list[str]:
        """The user's .bazelrc may change these."""
        if (execution := self.execution) is None:
            return address_flags(self.cache, env) if self.cache else []
        own_cache = address_flags(RemoteCache(execution.url, execution.instance), env)
        flags = own_cache + (address_flags(self.cache, env) if self.cache else [])
        for name, value in execution.properties.items():
            flags.append(f"--remote_default_exec_properties={name}={value}")
        if not is_pull_request(env):
            flags.append(own_cache[0].replace("--remote_cache=", "--remote_executor="))
            if execution.jobs:
                flags.append(f"--jobs={execution.jobs}")
        return flags

    def required(self, env: Mapping[str, str]) -> list[str]:
        """A worker stores what it builds, so a pull request builds on its own machine."""
        if self.execution and is_pull_request(env):
            return ["--remote_executor=", _NO_UPLOAD]
        return upload_flags(self.cache, env)

    def is_usable(self, status: int, log: Path) -> bool:
        """Also repeats Bazel's complaint, which on a terminal would only flash by."""
        if (server := self.execution or self.cache) is None:
            return True
        with log.open(encoding="utf-8") as lines:
            complaints = [
                line.rstrip() for line in lines if line.startswith(("ERROR", _FAILED_REQUEST))
            ]
        if status == _REMOTE_ERROR or any(map(_UNUSABLE.match, complaints)):
            console.say(f"warning: going on without {self.name}: {''.join(complaints[:1])}")
            return False
        if failed := next((line for line in complaints if line.startswith(_FAILED_REQUEST)), None):
            why = failed.removeprefix(_FAILED_REQUEST)
            console.say(f"warning: a request to {server.url} failed:{why}")
        return True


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
    if cache is None:
        return []
    wanted = cache.upload == "always" or (cache.upload == "in-ci" and _is_set(env, "CI"))
    return [] if wanted and not is_pull_request(env) else [_NO_UPLOAD]


def is_pull_request(env: Mapping[str, str]) -> bool:
    on_event = env.get("GITHUB_EVENT_NAME", "").startswith(_EVENTS_OF_A_PULL_REQUEST)
    return on_event or any(_is_set(env, name) for name in _SIGNS_OF_A_PULL_REQUEST)


def _is_set(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() not in ("", "0", "false")
