"""Choose the flags for a remote cache and remote execution, and detect their outages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from wheelyard.core import console
from wheelyard.core.config_tables import RemoteCache, RemoteExecution

_GCS = "https://storage.googleapis.com"
_NO_UPLOAD = "--noremote_upload_local_results"
_REMOTE_ERROR_STATUS = 34
_UNUSABLE = re.compile(r"ERROR: (Failed to query remote|Error initializing RemoteModule)")
_FAILED_REQUEST = "WARNING: Remote Cache:"

# GitHub, GitLab, Buildkite, CircleCI and Jenkins.
_PULL_REQUEST_VARIABLES = (
    "GITHUB_HEAD_REF",
    "CI_MERGE_REQUEST_IID",
    "CI_EXTERNAL_PULL_REQUEST_IID",
    "BUILDKITE_PULL_REQUEST",
    "CIRCLE_PULL_REQUEST",
    "CHANGE_ID",
)
# Workflows on these events often check out a pull request's code.
_PULL_REQUEST_EVENTS = ("pull_request", "issue_comment", "merge_group")


@dataclass(frozen=True)
class Remote:
    """The configured remote cache and remote execution service."""

    cache: RemoteCache | None = None
    execution: RemoteExecution | None = None

    def defaults(self, env: Mapping[str, str]) -> list[str]:
        """Flags that the user's .bazelrc may override."""
        flags = _cache_flags(self.cache, env) if self.cache else []
        if (execution := self.execution) is None:
            return flags
        own_cache = _cache_flags(RemoteCache(execution.url, execution.instance), env)
        flags = own_cache + flags
        for name, value in execution.properties.items():
            flags.append(f"--remote_default_exec_properties={name}={value}")
        if not _is_pull_request(env):
            flags.append(own_cache[0].replace("--remote_cache=", "--remote_executor="))
            if execution.jobs:
                flags.append(f"--jobs={execution.jobs}")
        return flags

    def required(self, env: Mapping[str, str]) -> list[str]:
        """Flags that override the user's. Workers cache results, so pull requests build locally."""
        if self.execution and _is_pull_request(env):
            return ["--remote_executor=", _NO_UPLOAD]
        if self.cache is None:
            return []
        upload = self.cache.upload
        wanted = upload == "always" or (upload == "in-ci" and _is_set(env, "CI"))
        return [] if wanted and not _is_pull_request(env) else [_NO_UPLOAD]

    def is_usable(self, status: int, log: Path) -> bool:
        """Check the log for an outage. Repeat Bazel's message, which a terminal overwrites."""
        if (server := self.execution or self.cache) is None:
            return True
        with log.open(encoding="utf-8") as lines:
            errors = [one.rstrip() for one in lines if one.startswith(("ERROR", _FAILED_REQUEST))]
        if status == _REMOTE_ERROR_STATUS or any(map(_UNUSABLE.match, errors)):
            name = "the remote execution at" if self.execution else "the cache"
            console.warn(f"continuing without {name} {server.url}: {''.join(errors[:1])}")
            return False
        if failed := next((line for line in errors if line.startswith(_FAILED_REQUEST)), None):
            why = failed.removeprefix(_FAILED_REQUEST)
            console.warn(f"a request to {server.url} failed:{why}")
        return True


def _cache_flags(cache: RemoteCache, env: Mapping[str, str]) -> list[str]:
    scheme, _, rest = cache.url.partition("://")
    flags = [f"--remote_instance_name={cache.instance}"] if cache.instance else []
    if scheme.lower() != "gs":
        return [f"--remote_cache={scheme.lower()}://{rest}", *flags]
    path = quote(rest.rstrip("/"))
    if emulator := env.get("STORAGE_EMULATOR_HOST"):
        return [f"--remote_cache={emulator.rstrip('/')}/{path}", *flags]
    login = "--google_default_credentials"
    # A Bazel server that is already running would not see the variable.
    if key := env.get("GOOGLE_APPLICATION_CREDENTIALS"):
        login = f"--google_credentials={Path(key).absolute()}"
    return [f"--remote_cache={_GCS}/{path}", login, *flags]


def _is_pull_request(env: Mapping[str, str]) -> bool:
    on_event = env.get("GITHUB_EVENT_NAME", "").startswith(_PULL_REQUEST_EVENTS)
    return on_event or any(_is_set(env, name) for name in _PULL_REQUEST_VARIABLES)


def _is_set(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() not in ("", "0", "false")
