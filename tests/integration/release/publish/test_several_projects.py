"""One release that holds several distributions, with every kind of tag."""

import html
import re
import shlex
import shutil
from pathlib import Path

import pytest
from packaging.tags import platform_tags

from support.publishing import assert_settled, overwrite, publish
from support.wheels import make_wheel, pip_install
from wheelyard.release.publish import links
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher

HERE = next(tag for tag in platform_tags() if tag.startswith("manylinux_"))


def family(folder, version="1.0", *, core_needs=None):
    def wheel(name, tag, needed):
        fields = f"Requires-Dist: {needed}\n" if needed else ""
        return make_wheel(folder, version, name=name, tag=tag, fields=fields)

    return [
        wheel("acme", "py3-none-any", f"Acme.Core=={version}"),
        wheel("acme_core", f"cp310-abi3-{HERE}", core_needs),
        wheel("acme_cuda12", f"py3-none-{HERE}", "acme"),
        wheel("acme_cuda13", f"py3-none-{HERE}", "nvidia-cuda-runtime"),
    ]


def installed_by(line, folder):
    assert "--no-index" in line
    pip_install(folder, *shlex.split(line)[2:])
    return sorted(path.stem for path in folder.glob("*.py"))


def test_each_project_has_its_own_page_row_and_install_line(storage, tmp_path):
    wheels = family(tmp_path)
    outcome = publish(storage, *wheels)
    assert_settled(storage, "1.0")
    names = [wheel.project for wheel in wheels]
    listed = links.links_in(storage.read("simple/index.html")[0])
    assert [link.href for link in listed] == [f"{name}/" for name in names]
    for wheel in wheels:
        (link,) = links.links_in(storage.read(f"simple/{wheel.project}/index.html")[0])
        assert link.name == wheel.path.name
    page = storage.read("latest/index.html")[0].decode()
    assert re.findall(r"<tr><td>1\.0<td>([\w-]+)", page) == names
    shown = [html.unescape(line).split()[-1] for line in re.findall("<pre>(.*)</pre>", page)]
    assert shown == outcome.install.split()[-4:] == [f"{name}==1.0" for name in names]
    line = outcome.install_each["acme-cuda12"]
    assert installed_by(line, tmp_path / "site") == ["acme", "acme_core", "acme_cuda12"]


@pytest.mark.parametrize(
    ("core_needs", "standalone"),
    [
        ('numpy; extra == "arrays"', ["acme", "acme-core", "acme-cuda12"]),
        ("acme>=1", ["acme", "acme-core", "acme-cuda12"]),
        *[(needed, []) for needed in ("numpy", "acme-cuda13", "acme<1", "acme[all]", "a b")],
    ],
)
def test_an_index_is_left_out_only_if_the_release_has_all_that_is_needed(
    tmp_path, core_needs, standalone
):
    outcome = publish(open_destination("out", tmp_path), *family(tmp_path, core_needs=core_needs))
    assert [n for n, line in outcome.install_each.items() if "--no-index" in line] == standalone
    assert "--no-index" not in outcome.install


def test_the_line_finds_a_sibling_where_older_files_hide_both_pages(tmp_path):
    storage = open_destination("out", tmp_path)
    for name in ("index.html", "latest/index.html"):
        overwrite(storage, name, b"An older script's page")
    line = publish(storage, *family(tmp_path)).install_each["acme"]
    assert installed_by(line, tmp_path / "site") == ["acme", "acme_core"]


def test_a_project_that_a_release_drops_leaves_the_mirror_and_keeps_its_page(tmp_path):
    storage = open_destination("out", tmp_path)
    publish(storage, *family(tmp_path))
    publish(storage, *family(tmp_path, "2.0")[:3])
    assert_settled(storage, "2.0")
    assert len(links.links_in(storage.read("simple/acme-cuda13/index.html")[0])) == 1
    assert len(Publisher(storage).check_destination(set()).live) == 2  # No name is known yet.


def test_a_release_of_format_2_keeps_its_install_line(tmp_path):
    storage = open_destination("out", tmp_path)
    shutil.copytree(Path(__file__).with_name("format_2"), storage.location)
    publish(storage, make_wheel(tmp_path, "3.0"))
    assert re.search(r"--no-index \S+ \S+ tiny==1\.0", storage.read("index.html")[0].decode())
