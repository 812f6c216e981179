"""Publish in this process or in one that gets killed, and check a destination's guarantees."""

import hashlib
import itertools
import json
import os
import posixpath
import re
import shutil
import signal
import sys
from pathlib import Path
from urllib.parse import unquote

from packaging.version import Version

from support import forks
from support.projects import REPOSITORY
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.core.errors import PublishError
from wheelyard.release import pipeline
from wheelyard.release.dist.files import identify
from wheelyard.release.gate.target import Target
from wheelyard.release.publish import bundle
from wheelyard.release.publish.maintain import prune, verify, yank
from wheelyard.release.publish.publisher import Publisher, VersionTaken
from wheelyard.release.publish.site import links
from wheelyard.release.publish.storage.destination import open_destination

VERSION_TAKEN, OTHER_ERROR = 1, 3
"""The exit statuses of a process from `start`."""


def publish(storage, *dist_files, **options):
    return Publisher(storage, **options).publish(bundle.make(dist_files))


def make_variants(folder, version):
    """A default variant and another."""
    return [
        with_record(make_wheel(folder, version), variant="cpu"),
        with_record(make_wheel(folder, f"{version}+cu130"), variant="cu130"),
    ]


def publish_versions(storage, scratch, *versions):
    """Publish a wheel and an sdist for each version. The same version gives the same bytes."""
    for version in versions:
        wheel = make_wheel(scratch, version, fields="Requires-Python: >=3\n")
        publish(storage, with_record(wheel, commit="c0ffee"), make_sdist(scratch, version))


def copy_stored_format(number, folder):
    """Open a copy of a destination that an earlier wheelyard wrote in this catalog format."""
    shutil.copytree(REPOSITORY / f"tests/integration/release/publish/format_{number}", folder)
    return open_destination(str(folder), Path())


def remove(storage, name):
    storage.delete(storage.stat(name))


def overwrite(storage, name, content):
    """Write as another tool would, without wheelyard's metadata."""
    if storage.is_bucket:
        storage.blob(name).upload_from_string(content)
    else:
        Path(storage.link(name)).parent.mkdir(parents=True, exist_ok=True)
        Path(storage.link(name)).write_bytes(content)


def read_all(storage):
    return {
        name: storage.read(name)[0] for name in storage.entries("") if name != ".wheelyard/lock"
    }


def publish_folder(folder, destination, connections=1):
    pipeline.publish(folder, Target(destination, connections=connections), partial=False)


def prune_to_one_nightly(storage):
    prune.execute(storage, prune.make_plan(storage, prune.Retention(keep=1, days=None)))


def yank_version_2(storage):
    yank.yank(storage, "2.0", "", dry_run=False)


def run_on_storage(work, destination, *arguments):
    work(open_destination(destination, Path(), 1), *arguments)


def start(work, *arguments, kill_at=None, count_reads=False, start_barrier=None):
    """Run `work` in a process, which is killed at its storage operation number `kill_at`."""
    settings = dict(os.environ), kill_at, count_reads, start_barrier, work, arguments
    process = forks.PROCESSES.Process(target=_run, args=settings)
    process.start()
    return process


def barrier(parties):
    return forks.PROCESSES.Barrier(parties)


def wait_for_exit(process):
    process.join()
    return process.exitcode


def _run(environment, kill_at, count_reads, start_barrier, work, arguments):
    os.environ.clear()
    os.environ.update(environment)
    operations = itertools.count()
    folders = [word for word in arguments if isinstance(word, str) and word.startswith("/")]

    def count_and_kill(event, details):
        if event == "http.client.send":  # Once for the headers, and once for a body.
            counts = count_reads or bytes(details[1][:4]) in (b"POST", b"PUT ", b"DELE")
        else:
            reads = ("open", "os.scandir") if count_reads else ()
            touches = event in ("os.rename", "os.remove", "os.rmdir", *reads)
            counts = touches and str(details[0]).startswith(tuple(folders))
        if counts and next(operations) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_and_kill)
    if start_barrier:
        start_barrier.wait()
    try:
        work(*arguments)
    except PublishError as error:
        print(error, file=sys.stderr)
        sys.exit(VERSION_TAKEN if isinstance(error, VersionTaken) else OTHER_ERROR)


def check_pointers(read, pages):
    """Check that each linked file exists with its hash. Return the version in `latest/`."""

    def fetch(page, href, sha256):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(href)))
        assert hashlib.sha256(read(name)).hexdigest() == sha256, f"{page} leads to a wrong {name}"
        return name

    def fetch_listed(page, manifest):
        return {fetch(page, file["url"], file["sha256"]) for file in manifest["files"]}

    for page in pages:
        found = set()
        for link in links.parse(read(page)):
            if link.sha256:
                href = link.href.partition("#")[0]
                found.add(fetch(page, href, link.sha256))
                if link.metadata:
                    fetch(page, f"{href}.metadata", link.metadata.removeprefix("sha256="))
        for folder in {posixpath.dirname(name) for name in found}:
            manifest = f"{folder}/manifest.json"
            stated = json.loads(read(manifest))
            fetch_listed(manifest, stated)
            index = re.match(r"(?:([^/]+)/)?simple/([^/]*)", page)
            label, project = index.groups() if index else (None, "")
            for file in stated["files"]:
                name, version = identify(file["name"])
                has_label = version.local if file.get("variant") else None
                is_served = file.get("variant") == label if label else not has_label
                if is_served and project in ("", name):
                    assert f"{folder}/{file['name']}" in found
    if content := read("latest/manifest.json"):
        fetch_listed("latest/manifest.json", json.loads(content))
        return Version(json.loads(content)["version"])
    return None


def check_all_pointers(files):
    pages = [name for name in files if name.endswith(("index.html", "/"))]
    return check_pointers(lambda name: files.get(name, b""), pages)


def assert_consistent(storage, latest):
    files = read_all(storage)
    assert check_all_pointers(files) == Version(latest)

    def files_in(folder):
        return {n.removeprefix(folder): files[n] for n in files if n.startswith(folder)}

    mirrored = files_in("latest/")
    assert mirrored.pop("index.html")
    assert mirrored == files_in(f"{latest}/")
    assert verify.verify(storage, None).problems == []
