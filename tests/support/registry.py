"""A Bazel registry of small modules, and flags for a workspace that has no other."""

import base64
import hashlib
import io
import json
import tarfile

from support import projects
from wheelyard.bazel import bazelrc, launcher, standin_files, standins
from wheelyard.core import project
from wheelyard.toolchains.locked_tools import LockedTools


def write_archive(path, files):
    """Returns its sha256."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return hashlib.sha256(path.read_bytes()).hexdigest()


def add_module(folder, url, name, version, files, deps=""):
    """Returns the sha256 of its archive. `url` serves `folder`."""
    module = f'module(name = "{name}", version = "{version}")\n{deps}'
    sha256 = write_archive(folder / f"{name}.tar.gz", files | {"MODULE.bazel": module})
    integrity = f"sha256-{base64.b64encode(bytes.fromhex(sha256)).decode()}"
    source = json.dumps({"url": f"{url}/{name}.tar.gz", "integrity": integrity})
    texts = {"MODULE.bazel": module, "source.json": source}
    projects.write_files(folder / "modules" / name / version, texts)
    projects.write_files(folder, {"bazel_registry.json": "{}"})
    return sha256


def write_bazelrc(root, url):
    """Use this registry alone, and stand-ins for the modules that Bazel itself needs."""
    store = LockedTools(project.find(root).distributions[0])
    bazel = launcher.choose(root, store)
    store.install(bazel.needs)
    flags = standins.flags(
        standins.StandIns(standin_files.MODULES), bazel, store.folder(bazel.locked)
    )
    flags = [one for one in flags if one.startswith("--override")]
    flags += ["--noenable_workspace", f"--registry={url}"]
    projects.write_files(root, {".bazelrc": "".join(f"common {bazelrc.quote(f)}\n" for f in flags)})
