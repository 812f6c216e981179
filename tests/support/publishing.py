"""Publishers in this process and in ones that get killed, and the promises that must hold."""

import hashlib
import itertools
import json
import multiprocessing
import os
import posixpath
import signal
import sys
from pathlib import Path
from urllib.parse import unquote

from packaging.version import Version

from wheelyard.core.errors import PublishError
from wheelyard.release import publishing
from wheelyard.release.dist_files import identify
from wheelyard.release.publish import bundle, links, prune, verify, yank
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["wheelyard.release.publishing", "wheelyard.release.publish.gcs"])


def publish(storage, *distributions, **options):
    return Publisher(storage, **options).publish(bundle.make(distributions))


def remove(storage, name):
    storage.delete(storage.entries(name)[name])


def overwrite(storage, name, content):
    """As another tool would: without wheelyard's stamp."""
    if storage.is_bucket:
        storage.blob(name).upload_from_string(content)
    else:
        Path(storage.link(name)).parent.mkdir(parents=True, exist_ok=True)
        Path(storage.link(name)).write_bytes(content)


def everything_in(storage):
    return {
        name: storage.read(name)[0] for name in storage.entries("") if name != ".wheelyard/lock"
    }


def publish_folder(folder, destination, connections=1):
    publishing.publish(
        folder, publishing.Target(destination, connections=connections), partial=False
    )


def pruning(storage):
    prune.execute(storage, prune.plan(storage, prune.Retention(keep=1, days=None)))


def yanking(storage):
    yank.yank(storage, "2.0", "", dry_run=False)


def on_storage(work, destination, *arguments):
    work(open_destination(destination, Path(), 1), *arguments)


def start(work, *arguments, dies_at=None, reads_count=False, together=None):
    """A process that exits with 1 if it is refused, and is killed at that storage operation."""
    given = dict(os.environ), dies_at, reads_count, together, work, arguments
    process = _PROCESSES.Process(target=_run, args=given)
    process.start()
    return process


def barrier(parties):
    return _PROCESSES.Barrier(parties)


def status_of(process):
    process.join()
    return process.exitcode


def _run(environment, dies_at, reads_count, together, work, arguments):
    os.environ.clear()
    os.environ.update(environment)
    operations = itertools.count()
    folders = [word for word in arguments if isinstance(word, str) and word.startswith("/")]

    def watch(event, given):
        if event == "http.client.send":  # Once for the headers, and once for a body.
            counts = reads_count or bytes(given[1][:4]) in (b"POST", b"PUT ", b"DELE")
        else:
            reads = ("open", "os.scandir") * reads_count
            touches = event in ("os.rename", "os.remove", "os.rmdir", *reads)
            counts = touches and str(given[0]).startswith(tuple(folders))
        if counts and next(operations) == dies_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    if together:
        together.wait()
    try:
        work(*arguments)
    except PublishError as error:
        print(error, file=sys.stderr)
        sys.exit(1 if "never changes" in str(error) else 3)


def follow_pointers(read, pages):
    """As a user would. Each file must be there, with its hash. Returns the latest's version."""

    def fetch(page, href, sha256):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(href)))
        assert hashlib.sha256(read(name)).hexdigest() == sha256, f"{page} leads to a wrong {name}"
        return name

    def whole(page, manifest):
        return {fetch(page, file["url"], file["sha256"]) for file in manifest["files"]}

    for page in pages:
        found = set()
        for link in links.links_in(read(page)):
            if link.sha256:
                href = link.href.partition("#")[0]
                found.add(fetch(page, href, link.sha256))
                if link.metadata:
                    fetch(page, f"{href}.metadata", link.metadata.removeprefix("sha256="))
        for folder in {posixpath.dirname(name) for name in found}:
            manifest = f"{folder}/manifest.json"
            listed = whole(manifest, json.loads(read(manifest)))
            if page.startswith("simple/"):
                project = page.split("/")[1]
                listed = {one for one in listed if identify(posixpath.basename(one))[0] == project}
            assert listed <= found
    if content := read("latest/manifest.json"):
        whole("latest/manifest.json", json.loads(content))
        return Version(json.loads(content)["version"])
    return None


def follow_all(files):
    pages = [name for name in files if name.endswith(("index.html", "/"))]
    return follow_pointers(lambda name: files.get(name, b""), pages)


def assert_settled(storage, latest):
    files = everything_in(storage)
    assert follow_all(files) == Version(latest)

    def below(folder):
        return {n.removeprefix(folder): files[n] for n in files if n.startswith(folder)}

    mirrored = below("latest/")
    assert mirrored.pop("index.html")
    assert mirrored == below(f"{latest}/")
    assert verify.verify(storage, None).problems == []
