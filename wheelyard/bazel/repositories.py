"""Identify the external repositories that a build linked: their names, versions and archives."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wheelyard.bazel import workspace_files
from wheelyard.bazel.events import Events
from wheelyard.core import console, git, tables
from wheelyard.toolchains.package.bazel_package import PACKAGE

GROUP = "wheelyard_linked"
ASPECT = f"--aspects=//{PACKAGE}:linked.bzl%linked"
_BAZELS_OWN = {"", "bazel_tools"}
_CENTRAL = re.compile(r"https://bcr\.bazel\.build\b|.*/bazel-central-registry\b")
_SOURCE_URL = re.compile(r".*/modules/([^/]+)/([^/]+)/source\.json")


@dataclass(frozen=True)
class Repository:
    """A Bazel module, or a repository from WORKSPACE or a module extension."""

    name: str
    folder: Path
    is_module: bool
    version: str = ""
    integrity: str = ""
    """The hash of its source archive, such as `sha256-BASE64`."""
    declared_by: "Repository | None" = None
    """The module whose extension fetched it, and so chose its version."""
    is_central: bool = False
    """It is a module of Bazel's central registry."""


def listed(events: Events, kind: str) -> dict[str, str]:
    """The aspect's rows of one kind: each value, and the target that has it."""
    listings = (path.read_text(encoding="utf-8") for path in events.aspect_outputs(GROUP))
    rows = (line.split("\t") for text in listings for line in text.splitlines())
    return {row[1]: "".join(row[2:]).lstrip("@") for row in rows if row[0] == kind}


def linked_in(events: Events, workspace: Path, *, with_data: bool) -> list[Repository]:
    """`with_data` counts the binaries in C++ targets' runfiles, which a wheel rule may pack."""
    names = events.repositories_of_outputs()  # An aspect does not run on a source file.
    names.update(listed(events, "linked"), listed(events, "data") if with_data else ())
    assert events.output_base, "every build reports it"
    external = events.output_base / "external"
    return [_identify(external / name, workspace, events) for name in sorted(names - _BAZELS_OWN)]


def _identify(folder: Path, workspace: Path, events: Events) -> Repository:
    # A module is `zlib+` or `zlib~`, and an extension's repository `MODULE+EXTENSION+NAME`.
    parts = re.split(r"[+~]", folder.name)
    is_module = len(parts) == 2
    found = Repository(parts[0] if is_module else parts[-1], folder, is_module)
    if is_module:
        calls = workspace_files.literal_calls(folder / workspace_files.MODULE)
        stated = next((given for rule, given in calls if rule == "module"), {})
        found = replace(found, version=str(stated.get("version", "")))
    elif len(parts) > 2 and parts[0] not in ("", "_main"):
        owner = folder.with_name(folder.name[: len(parts[0]) + 1])
        return replace(found, declared_by=_identify(owner, workspace, events))
    for rule, given in _declarations(found, workspace):
        if is_module and rule == "single_version_override":
            break
        prefix = re.search(r"-v?(\d[\w.-]*)$", str(given.get("strip_prefix", "")))
        version = found.version or str(given.get("commit") or given.get("tag") or "")
        return replace(
            found, version=version or (prefix[1] if prefix else ""), integrity=_hash(given)
        )
    # From Bazel 8.3 on, a fetched repository is a link into one of these caches.
    options = ("repository_cache", "repo_contents_cache", "vendor_dir")
    given_caches = (one for name in options for one in events.option_values(name) if one)
    caches = [folder.parents[2], *(workspace / Path(one).expanduser() for one in given_caches)]
    is_local = not any(folder.resolve().is_relative_to(one.resolve()) for one in caches)
    return _from_registry(found, workspace, events) if is_module and not is_local else found


def _declarations(found: Repository, workspace: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """The workspace's override of a module, or its rule for another repository."""
    key = "module_name" if found.is_module else "name"
    for name in (workspace_files.MODULE, *workspace_files.WORKSPACES):
        for rule, given in workspace_files.literal_calls(workspace / name):
            is_source = rule.endswith(("_override", "_archive", "_repository"))
            if is_source and given.get(key) == found.name:
                yield rule, given


def _hash(given: Mapping[str, object]) -> str:
    with suppress(ValueError):
        if digest := bytes.fromhex(str(given.get("sha256", ""))):
            return f"sha256-{base64.b64encode(digest).decode()}"
    return str(given.get("integrity", ""))


def _from_registry(module: Repository, workspace: Path, events: Events) -> Repository:
    """Read the module's source.json. `bazel mod` would first evaluate every module extension."""
    module = replace(module, is_central=_is_central(module, workspace, events))
    for version, path in _source_files(module, workspace, events):
        if path.is_file():
            return replace(module, version=version, integrity=_hash(json.loads(path.read_bytes())))
    console.note(f"the SBOM has no hash for {module.name}, as MODULE.bazel.lock leads to none")
    return module


def _is_central(module: Repository, workspace: Path, events: Events) -> bool:
    """The committed lock file comes first, as Bazel rewrites it for a personal mirror."""
    if any(given.get("registry") for _, given in _declarations(module, workspace)):
        return False
    lock = workspace / workspace_files.MODULE_LOCK
    committed = (
        None if git.is_absent(workspace) else git.query(workspace, "show", f"HEAD:./{lock.name}")
    )
    served = rf'"([^"\n]+)/modules/{re.escape(module.name)}/[^/"]+/source\.json"'
    for text in (committed or "", tables.read_text(lock) if lock.is_file() else ""):
        if registries := re.findall(served, text):
            return all(map(_CENTRAL.match, registries))
    return all(map(_CENTRAL.match, events.option_values("registry")))


def _source_files(
    module: Repository, workspace: Path, events: Events
) -> Iterator[tuple[str, Path]]:
    """The lock file has the hash of a downloaded one, under which Bazel's cache keeps it."""
    if (lock := workspace / workspace_files.MODULE_LOCK).is_file():
        given = events.option_values("repository_cache")
        cache = (
            Path(given[-1]).expanduser() if given else module.folder.parents[2] / "cache/repos/v1"
        )
        with suppress(ValueError):
            for url, sha256 in (
                json.loads(tables.read_text(lock)).get("registryFileHashes", {}).items()
            ):
                if (named := _SOURCE_URL.fullmatch(url)) and named[1] == module.name:
                    yield named[2], workspace / cache / f"content_addressable/sha256/{sha256}/file"
    for url in events.option_values("registry"):
        if url.startswith("file:"):
            folder = Path(url2pathname(urlsplit(url.replace("%workspace%", str(workspace))).path))
            yield module.version, folder / f"modules/{module.name}/{module.version}/source.json"
