"""Each rule of PyPI's, with a file that breaks it and files that come close."""

import io
import shutil
import struct
import tarfile
import zipfile

import pytest
from packaging.version import Version

from support import projects
from support.wheels import make_sdist, make_wheel
from wheelyard.core import project
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import CheckError
from wheelyard.release.publish.pypi import rules as pypi_rules
from wheelyard.release.sdist import archive as sdist_archive
from wheelyard.release.wheel import pack

INFO = "tiny-1.0.dist-info"
MARKDOWN = "Description-Content-Type: text/markdown\n"


def problems(*paths):
    try:
        pypi_rules.require_acceptable(paths, Publish())
    except CheckError as error:
        return str(error).splitlines()[1:]
    return []


def assert_only(text, *paths):
    found = problems(*paths)
    assert [text in line for line in found] == [True], found


def metadata(fields, version="2.4"):
    return f"Metadata-Version: {version}\nName: tiny\nVersion: 1.0\n{fields}"


def sdist_of(folder, members, name="tiny-1.0.tar.gz", kind=tarfile.REGTYPE):
    with tarfile.open(folder / name, "w:gz", format=tarfile.GNU_FORMAT) as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(path)
            member.size, member.type = len(text), tarfile.REGTYPE if text else kind
            archive.addfile(member, io.BytesIO(text.encode()))
    return folder / name


def both_with(folder, content, licence=None):
    in_wheel, in_sdist = {f"{INFO}/METADATA": content}, {"tiny-1.0/PKG-INFO": content}
    if licence:
        in_wheel[f"{INFO}/licenses/{licence}"] = in_sdist[f"tiny-1.0/{licence}"] = "Terms"
    sdist = sdist_of(folder, in_sdist | {"tiny-1.0/setup.py": ""})
    return make_wheel(folder, files=in_wheel).path, sdist


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        (f"Summary: {'x' * 513}\n", "summary has 513 characters"),
        (f"Project-URL: {'x' * 33}, https://a.example\n", "has 33 characters"),
        ("Project-URL: , https://a.example\n", "has 0 characters"),
        ("Project-URL: Source, git@a.example:tiny\n", "not a valid http or https URL"),
        ("Project-URL: Source\n", "not a valid http or https URL"),
        ("Home-page: a.example\n", '"a.example" is not a valid'),
        ("Download-URL: ftp://a.example\n", '"ftp://a.example" is not a valid'),
        ("Author-email: Root <root@localhost>\n", "root@localhost is not a public"),
        ("Maintainer-email: nobody\n", "nobody is not a public"),
        ("Classifier: Private :: Do Not Upload\n", "not one of PyPI's classifiers"),
        ("Classifier: Natural Language :: Ukranian\n", 'Use "Natural Language :: Ukrainian"'),
        ("Requires-Dist: a @ https://a.example/a.whl\n", "on a is a direct URL"),
        ("Provides-Dist: a @ https://a.example/a.whl\n", "on a is a direct URL"),
        ("Obsoletes-Dist: a b\n", '"a b" is not a valid requirement'),
        ("Requires-Dist: a b\n", "twine cannot upload it"),
        ("License-Expression: Mine\n", "twine cannot upload it"),
        ("Colour: red\n", "'colour'"),
        ("License: MIT\nLicense-Expression: MIT\n", "both License and License-Expression"),
        ("Dynamic: Dynamic\n", "Dynamic as a dynamic field"),
        ("\nSee `this <a\n", "does not render as reStructuredText (line 1: Warning"),
        (f"{MARKDOWN}\n\n", "description is blank"),
    ],
)
def test_metadata_that_is_refused(tmp_path, capsys, fields, problem):
    (found,) = problems(*both_with(tmp_path, metadata(fields)))
    assert found.startswith("tiny-1.0-py3-none-any.whl and 1 more: ")
    assert problem in found
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    "content",
    [
        metadata(f"Summary: {'x' * 512}\nProject-URL: {'x' * 32}, https://a.example/a b#c\n"),
        metadata('Author-email: "Doe, J." <j@acme.com>\nMaintainer-email: a@acme.com, b@b\n'),
        metadata("Home-page: UNKNOWN\nAuthor-email: UNKNOWN\nDownload-URL: \n\nUNKNOWN\n", "2.1"),
        metadata("License-File: NOT-PACKED\n", "2.1"),
        metadata("License-Expression: MIT\nLicense-File: docs/LICENSE\nImport-Name: tiny\n", "2.5"),
        metadata(f"{MARKDOWN}\nSee `this <a\n"),
        metadata("\nTiny\n====\n\nSee `this <https://a.example>`_.\n"),
    ],
)
def test_metadata_that_is_accepted(tmp_path, content):
    assert problems(*both_with(tmp_path, content, "docs/LICENSE")) == []


def test_every_problem_is_listed(tmp_path):
    fields = f"Summary: {'x' * 513}\nAuthor-email: root@localhost\nLicense-File: COPYING\n\n`a\n"
    found = "\n".join(problems(*both_with(tmp_path, metadata(fields, "2.6"))))
    for part in ("Version 2.6", "summary", "root@", "/licenses/COPYING", "tiny-1.0/COPYING"):
        assert part in found


@pytest.mark.parametrize(
    "platform",
    [
        *("macosx_14_5_arm64", "macosx_16_0_arm64", "macosx_11_0_riscv64", "linux_x86_64"),
        *("manylinux1_aarch64", "manylinux_2_36_loongarch64", "musllinux_1_2_ppc64", "win_arm32"),
    ],
)
def test_a_platform_that_is_refused(tmp_path, platform):
    wheel = make_wheel(tmp_path, tag=f"py3-none-win32.{platform}")
    assert_only(f"takes no wheel for {platform}.", wheel.path)


def test_platforms_that_are_accepted(tmp_path):
    platforms = [
        *("manylinux_2_17_x86_64.manylinux2014_x86_64", "musllinux_1_2_aarch64", "linux_armv7l"),
        *("macosx_10_13_universal2", "macosx_14_0_arm64", "macosx_26_0_arm64", "win_amd64"),
        *("ios_13_0_arm64_iphoneos", "android_24_arm64_v8a", "pyemscripten_2026_0_wasm32"),
    ]
    assert problems(*(make_wheel(tmp_path, tag=f"py3-none-{one}").path for one in platforms)) == []


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"name": "Tiny"}, "must start with tiny-"),
        ({"name": "acme.tiny"}, "must start with acme_tiny-"),
        ({"version": "1.0+cu12"}, "local version 1.0+cu12"),
        ({"files": {f"{INFO}/METADATA": metadata("").replace("1.0", "2.0")}}, "it is tiny 2.0"),
        ({"files": {f"{INFO}/RECORD": "tiny.py,,\n\n"}}, "RECORD has a blank line"),
        ({"files": {f"{INFO}/RECORD": b"\xff,,\n"}}, "cannot be read"),
        ({"files": {f"{INFO}/entry_points.txt": "a = b"}}, "entry_points.txt is invalid"),
        ({"files": {f"{INFO}/entry_points.txt": "[gui_scripts]\na/b = c:d"}}, 'named "a/b"'),
        ({"files": {"a\tb": ""}}, "control character"),
    ],
)
def test_a_wheel_that_is_refused(tmp_path, options, problem):
    assert_only(problem, make_wheel(tmp_path, **options).path)


def test_a_name_that_is_too_long(tmp_path):
    renamed = make_wheel(tmp_path).path.rename(tmp_path / f"tiny-1.0-{'py3.' * 56}py2-none-any.whl")
    assert_only("past the limit of 246 bytes", renamed)


def test_entry_points_that_are_accepted(tmp_path):
    text = "[console_scripts]\nA = a:b\na = a:b [c]\n[other]\nany name/% = a\n"
    assert problems(make_wheel(tmp_path, files={f"{INFO}/entry_points.txt": text}).path) == []


def test_a_renamed_wheel_lacks_its_dist_info(tmp_path):
    renamed = make_wheel(tmp_path, name="Tiny").path.rename(tmp_path / "tiny-1.0-py3-none-any.whl")
    assert f"it has no {INFO}/METADATA" in problems(renamed)[0]


def with_member(path, content=b"", **attributes):
    member = zipfile.ZipInfo(attributes.pop("name", "data"))
    for name, value in attributes.items():
        setattr(member, name, value)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(member, content)


def as_stream(path):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    with zipfile.ZipFile(path) as old, zipfile.ZipFile(pipe := Pipe(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    path.write_bytes(pipe.getvalue())


def with_hidden_member(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("hidden", "")
        archive.filelist.pop()


def edited(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (as_stream, "zipped as a stream"),
        (with_hidden_member, "stray bytes before its zip directory"),
        (edited(lambda old: b"#!/bin/sh\n" + old), "stray bytes before tiny.py"),
        (edited(lambda old: old + b"more"), "stray bytes after"),
        (edited(lambda old: old.replace(b"tiny.py", b"tinx.py", 1)), "has two names"),
        (edited(lambda old: old[:22] + b"\1" + old[23:]), "two zip headers of tiny.py disagree"),
        (edited(lambda old: old[:-14] + b"\1\0\1\0" + old[-10:]), "miscounts"),
        (edited(lambda old: old[:-30]), "cannot be read"),
        (edited(lambda old: tarfile.TarInfo("a").tobuf() + old), "both a zip and a tar"),
        (lambda path: with_member(path, name="tiny.py"), "have one name"),
        (lambda path: with_member(path, comment=b"Hello"), "has a zip comment"),
        (lambda path: with_member(path, extra=struct.pack("<HH", 1, 0) * 2), "extra field"),
        (lambda path: with_member(path, compress_type=zipfile.ZIP_BZIP2), "nor deflated"),
        (
            lambda path: with_member(path, bytes(65 * 2**20), compress_type=zipfile.ZIP_DEFLATED),
            "over 50 times its size",
        ),
    ],
)
def test_a_zip_that_is_refused(tmp_path, change, problem):
    path = make_wheel(tmp_path).path
    change(path)
    assert_only(problem, path)


def test_a_zip_that_is_accepted(tmp_path):
    path = make_wheel(tmp_path, files={"été/": "", "été/a.py": ""}).path
    with_member(path, bytes(2**20), compress_type=zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile(path, "a") as archive, archive.open("large", "w", force_zip64=True):
        archive.comment = b"Of the whole archive"
    assert problems(path) == []


def test_wheelyards_own_files_are_accepted(tmp_path):
    described = {
        "name": "Acme.Tiny",
        "description": "Small",
        "readme": "README.md",
        "license": "MIT",
        "license-files": ["docs/LICENSE"],
        "authors": [{"name": "Zoë", "email": "zoe@acme.com"}],
        "urls": {"Source": "https://acme.com/tiny"},
        "scripts": {"tiny": "tiny:main"},
    }
    texts = {"README.md": "# Tiny\n", "docs/LICENSE": "Terms", "tiny/__init__.py": ""}
    root = projects.write_tiny(tmp_path, texts, metadata=described, contents={"tiny": "tiny"})
    (distribution,) = project.find(root).distributions
    info = pack.make_dist_info(distribution, Version("1.0.post1"))
    sdist = sdist_archive.write(
        sdist_archive.entries_of(distribution, info, ()), info, tmp_path / "dist"
    )
    members = [pack.Member("tiny/été.py", root / "tiny/__init__.py", "tiny")]
    wheel = pack.pack(info, distribution.config.plans[0], members, tmp_path / "dist")
    assert problems(wheel, sdist) == []


SOURCES = {"tiny-1.0/PKG-INFO": metadata(""), "tiny-1.0/setup.py": ""}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"name": "Tiny-1.0.tar.gz"}, "must be tiny-1.0.tar.gz"),
        ({"name": "tiny-01.0.tar.gz"}, "must be tiny-1.0.tar.gz"),
        ({"name": "tiny-1.0.0.tar.gz"}, "as its metadata does, 1.0"),
        ({"members": SOURCES | {"stray": ""}}, "must hold one folder"),
        ({"members": {f"./{name}": text for name, text in SOURCES.items()}}, "no leading ./"),
        ({"kind": tarfile.GNUTYPE_SPARSE}, "setup.py is a sparse file"),
    ],
)
def test_an_sdist_that_is_refused(tmp_path, options, problem):
    assert_only(problem, sdist_of(tmp_path, **{"members": SOURCES} | options))


def test_files_that_clash(tmp_path):
    wheel = make_wheel(tmp_path).path
    assert_only("the same bytes", wheel, shutil.copy(wheel, tmp_path / "tiny-1.0-py2-none-any.whl"))
    sdists = make_sdist(tmp_path).path, make_sdist(tmp_path, "1.0.0").path
    assert_only("only one sdist", *sdists)
