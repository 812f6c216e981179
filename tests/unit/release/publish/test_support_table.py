"""The table of what each release needs."""

import html
import json
import re

import pytest

from support.publishing import copy_stored_format, publish, remove
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import repair, yank
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.site import support_table
from wheelyard.release.publish.storage.destination import open_destination

X86_64 = "manylinux2014_x86_64.manylinux_2_17_x86_64"
CUDA = {"compiler": "wheelyard", "cuda": "12.9", "gpu_archs": ("sm_80", "sm_90")}
UNRECORDED = ("not recorded",) * 3


def read_table(storage, page="index.html"):
    table = storage.read(page)[0].decode().partition("</caption>")[2].partition("</table>")[0]
    rows = [re.split("<t[dh]>", html_row)[1:] for html_row in table.split("\n")]
    headings, *rest = (tuple(map(html.unescape, row)) for row in rows if row)
    assert headings == support_table.HEADINGS
    return rest


def test_cuda_goes_from_the_record_to_the_manifest_and_the_pages(storage, tmp_path):
    wheels = [
        with_record(make_wheel(tmp_path, tag=f"{python}-{X86_64}"), **CUDA)
        for python in ("cp39-cp39", "cp312-cp312", "cp314-cp314t")
    ]
    publish(storage, *wheels, make_sdist(tmp_path))
    *listed, sdist = json.loads(storage.read("1.0/manifest.json")[0])["files"]
    assert [(one["cuda"], one["gpu_archs"]) for one in listed] == [("12.9", ["sm_80", "sm_90"])] * 3
    assert "gpu_archs" not in sdist
    needs = (
        "3.9, 3.12, 3.14t",
        "Linux x86_64",
        ">=2.17",
        "12.9",
        "sm_80, sm_90 and later",
        ">=525",
    )
    assert (
        read_table(storage) == read_table(storage, "latest/index.html") == [("1.0", "tiny", *needs)]
    )


@pytest.mark.parametrize(
    ("tag", "requires", "expected"),
    [
        ("cp310-abi3-manylinux_2_28_aarch64", ">=3.9", (">=3.10", "Linux aarch64", ">=2.28")),
        ("cp39-abi3-manylinux1_x86_64", ">=3.10,<4", (">=3.10,<4", "Linux x86_64", ">=2.5")),
        ("py3-none-manylinux_2_34_x86_64", ">=3.11", (">=3.11", "Linux x86_64", ">=2.34")),
        ("py3-none-any", "three", (">=3", "any", "none")),
        ("cp312-cp312-linux_x86_64", "", ("3.12", "Linux x86_64", "not recorded")),
        ("pp310-pypy310_pp73-win_amd64", "", ("pp310", "win_amd64", "none")),
    ],
)
def test_each_kind_of_tag_gives_its_row(folder, tmp_path, tag, requires, expected):
    publish(folder, make_wheel(tmp_path, tag=tag, fields=f"Requires-Python: {requires}\n"))
    assert read_table(folder) == [("1.0", "tiny", *expected, *UNRECORDED)]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"compiler": "wheelyard"}, ("none",) * 3),
        ({"compiler": "wheelyard", "external_libraries": ("libcublas.so*",)}, UNRECORDED),
        ({"build": "cp312-manylinux_2_17_x86_64"}, UNRECORDED),
        ({"compiler": "project", "checks": (Check("cuda", Status.NOT_RUN),)}, UNRECORDED),
    ],
)
def test_no_cuda_is_claimed_only_where_a_record_shows_it(folder, tmp_path, record, expected):
    publish(folder, with_record(make_wheel(tmp_path), **record))
    assert read_table(folder)[0][-3:] == expected


@pytest.mark.parametrize(("cuda", "driver"), [("12.9", ">=525"), ("13.0", ">=580")])
def test_the_driver_follows_cudas_major_version(folder, tmp_path, cuda, driver):
    publish(folder, with_record(make_wheel(tmp_path), **CUDA | {"cuda": cuda}))
    assert read_table(folder)[0][-1] == driver


def test_no_row_implies_a_missing_wheel(folder, tmp_path):
    tags = [f"cp312-cp312-manylinux_2_28_{arch}" for arch in ("x86_64", "aarch64")]
    publish(folder, *(make_wheel(tmp_path, tag=tag) for tag in tags))
    tags.append("cp313-cp313-manylinux_2_28_x86_64")
    publish(folder, *(make_wheel(tmp_path, "2.0", tag=tag) for tag in tags))
    assert [(row[0], *row[2:4]) for row in read_table(folder)] == [
        ("2.0", "3.12", "Linux aarch64"),
        ("2.0", "3.12, 3.13", "Linux x86_64"),
        ("1.0", "3.12", "Linux aarch64, Linux x86_64"),
    ]


def test_a_range_of_releases_leaves_out_a_yanked_one(folder, tmp_path):
    for minor in range(6):
        publish(folder, make_wheel(tmp_path, f"1.{minor}"))
    assert [row[0] for row in read_table(folder)] == ["1.0 to 1.5"]
    yank.yank(folder, "1.3", "", dry_run=False)
    assert [row[0] for row in read_table(folder)] == ["1.5, 1.4, 1.0 to 1.2"]
    assert [row[0] for row in read_table(folder, "latest/index.html")] == ["1.5"]


def test_the_manifests_alone_restore_the_table_and_a_promotion_keeps_it(folder, tmp_path):
    publish(folder, with_record(make_wheel(tmp_path), **CUDA))
    before, final = read_table(folder), open_destination("final", tmp_path)
    for name in (".wheelyard/catalog.json", ".wheelyard/catalog.copy.json", "index.html"):
        remove(folder, name)
    repair.repair(folder)
    Publisher(final).publish(bundle.of_stored(folder, catalog_files.read(folder)[0].latest))
    assert read_table(folder) == read_table(final) == before
    assert "12.9" in before[0]


@pytest.mark.parametrize("number", [1, 2])
def test_cuda_is_not_recorded_for_releases_of_earlier_formats(tmp_path, number):
    folder = copy_stored_format(number, tmp_path / "copy")
    publish(folder, with_record(make_wheel(tmp_path, "3.0"), **CUDA))
    assert [(row[0], row[-3]) for row in read_table(folder)] == [
        ("3.0", "12.9"),
        ("1.0", "not recorded"),
    ]
