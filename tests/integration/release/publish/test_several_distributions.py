"""One release that holds several distributions, with every kind of tag."""

import html
import re
import shlex

import pytest
from packaging.tags import platform_tags

from support.publishing import assert_consistent, overwrite, publish
from support.wheels import make_wheel, pip_install
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.site import links
from wheelyard.release.publish.storage.destination import open_destination

HOST_PLATFORM = next(tag for tag in platform_tags() if tag.startswith("manylinux_"))


def make_related_wheels(folder, version="1.0", *, core_needs=None):
    def wheel(name, tag, needed):
        fields = f"Requires-Dist: {needed}\n" if needed else ""
        return make_wheel(folder, version, name=name, tag=tag, fields=fields)

    return [
        wheel("acme", "py3-none-any", f"Acme.Core=={version}"),
        wheel("acme_core", f"cp310-abi3-{HOST_PLATFORM}", core_needs),
        wheel("acme_cuda12", f"py3-none-{HOST_PLATFORM}", "acme"),
        wheel("acme_cuda13", f"py3-none-{HOST_PLATFORM}", "nvidia-cuda-runtime"),
    ]


def install_and_list_modules(line, folder):
    assert "--no-index" in line
    pip_install(folder, *shlex.split(line)[2:])
    return sorted(path.stem for path in folder.glob("*.py"))


def test_each_project_has_its_own_page_row_and_install_line(storage, tmp_path):
    wheels = make_related_wheels(tmp_path)
    outcome = publish(storage, *wheels)
    assert_consistent(storage, "1.0")
    names = [wheel.project for wheel in wheels]
    listed = links.parse(storage.read("simple/index.html")[0])
    assert [link.href for link in listed] == [f"{name}/" for name in names]
    for wheel in wheels:
        (link,) = links.parse(storage.read(f"simple/{wheel.project}/index.html")[0])
        assert link.name == wheel.path.name
    page = storage.read("latest/index.html")[0].decode()
    assert re.findall(r"<tr><td>1\.0<td>([\w-]+)", page) == names
    shown = [html.unescape(line).split()[-1] for line in re.findall("<pre>(.*)</pre>", page)]
    assert shown == outcome.install.split()[-4:] == [f"{name}==1.0" for name in names]
    line = outcome.install_each["acme-cuda12"]
    assert install_and_list_modules(line, tmp_path / "site") == ["acme", "acme_core", "acme_cuda12"]


@pytest.mark.parametrize(
    ("core_needs", "standalone"),
    [
        ('numpy; extra == "arrays"', ["acme", "acme-core", "acme-cuda12"]),
        ("acme>=1", ["acme", "acme-core", "acme-cuda12"]),
        *[(needed, []) for needed in ("numpy", "acme-cuda13", "acme<1", "acme[all]", "a b")],
    ],
)
def test_no_index_is_used_only_if_the_release_meets_all_dependencies(
    tmp_path, core_needs, standalone
):
    outcome = publish(
        open_destination("out", tmp_path), *make_related_wheels(tmp_path, core_needs=core_needs)
    )
    assert [n for n, line in outcome.install_each.items() if "--no-index" in line] == standalone
    assert "--no-index" not in outcome.install


def test_the_pip_command_finds_a_sibling_when_foreign_files_block_both_pages(tmp_path):
    storage = open_destination("out", tmp_path)
    for name in ("index.html", "latest/index.html"):
        overwrite(storage, name, b"An older script's page")
    line = publish(storage, *make_related_wheels(tmp_path)).install_each["acme"]
    assert install_and_list_modules(line, tmp_path / "site") == ["acme", "acme_core"]


def test_a_project_that_a_release_drops_leaves_the_mirror_and_keeps_its_page(tmp_path):
    storage = open_destination("out", tmp_path)
    publish(storage, *make_related_wheels(tmp_path))
    publish(storage, *make_related_wheels(tmp_path, "2.0")[:3])
    assert_consistent(storage, "2.0")
    assert len(links.parse(storage.read("simple/acme-cuda13/index.html")[0])) == 1
    assert len(Publisher(storage).check_destination(set()).live) == 2  # No name is known yet.
