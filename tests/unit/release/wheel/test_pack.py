import base64
import csv
import hashlib
import os
import zipfile

from packaging.metadata import Metadata
from packaging.version import Version

from support.projects import load_tiny
from wheelyard.release.build import contents
from wheelyard.release.wheel import pack

FILES = {"README.md": "\ufeff# Café\r\n", "legal/LICENSE": "Mine", "tiny/a, b.sh": "#!/bin/sh\n"}
METADATA = {
    "name": "My.Tiny",
    "readme": "README.md",
    "license": "MIT",
    "license-files": ["legal/*"],
    "authors": [{"name": "Zoë"}],
    "dependencies": ["numpy>=2"],
    "optional-dependencies": {"gpu": ["cupy"]},
    "scripts": {"tiny": "tiny:main"},
    "entry-points": {"jax_plugins": {"tiny": "tiny"}},
}
INFO = "my_tiny-2.0.dist-info"


def packed(root, *, time=0, mode=0o755):
    project = load_tiny(root, FILES, metadata=METADATA)
    (root / "tiny/a, b.sh").chmod(mode)
    os.utime(root / "tiny/__init__.py", (time, time))
    members = contents.from_sources(project.distributions[0])
    dist_info = pack.make_dist_info(project.distributions[0], Version("2.0"))
    return pack.pack(dist_info, project.distributions[0].config.plans[0], members, root)


def test_the_metadata_is_complete_and_valid(tmp_path):
    path = packed(tmp_path)
    assert path.name == "my_tiny-2.0-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
    wheel = zipfile.ZipFile(path)
    metadata = Metadata.from_email(wheel.read(f"{INFO}/METADATA"))
    assert (metadata.version, metadata.author) == (Version("2.0"), "Zoë")
    assert (metadata.description, metadata.provides_extra) == ("# Café\n", ["gpu"])
    assert list(map(str, metadata.requires_dist)) == ["numpy>=2", 'cupy; extra == "gpu"']
    assert wheel.read(f"{INFO}/licenses/{metadata.license_files[0]}") == b"Mine"
    points = wheel.read(f"{INFO}/entry_points.txt").decode()
    assert points == "[console_scripts]\ntiny = tiny:main\n\n[jax_plugins]\ntiny = tiny\n"
    assert wheel.read(f"{INFO}/WHEEL").count(b"Tag: cp312-cp312-manylinux") == 2


def test_the_record_lists_every_file_with_its_hash(tmp_path):
    wheel = zipfile.ZipFile(packed(tmp_path))
    *rows, own = csv.reader(wheel.read(f"{INFO}/RECORD").decode().splitlines())
    assert [row[0] for row in (*rows, own)] == wheel.namelist()
    for name, digest, size in rows:
        content = wheel.read(name)
        encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
        assert (digest + "=", int(size)) == (f"sha256={encoded}", len(content))
    assert wheel.getinfo("tiny/a, b.sh").external_attr >> 16 == 0o100755


def test_the_bytes_do_not_depend_on_folder_time_or_umask(tmp_path):
    first, second = packed(tmp_path / "a"), packed(tmp_path / "b", time=2e9, mode=0o700)
    assert first.read_bytes() == second.read_bytes()
