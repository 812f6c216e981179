"""A set of wheels with local versions is one release, with an index for each variant."""

import json
import shlex
import shutil
import sys

from support import cli
from support.publishing import assert_consistent, remove
from support.wheels import make_sdist, make_wheel, pip_install, with_record
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import repair
from wheelyard.release.publish.site import links

LABELS = ("cpu.torch2.13", "cu129.torch2.13", "cu130.torch2.14")


def make_set(folder, version="1.4.0", *, default=True, labels=LABELS):
    wheels = [make_wheel(folder, f"{version}+{label}", hashed=True) for label in labels]
    if default:
        wheels.append(with_record(make_wheel(folder, version, hashed=True), variant="cu126"))
    return wheels


def publish_set(tmp_path, version="1.4.0", **options):
    make_set(folder := tmp_path / version, version, **options)
    return cli.run_json("publish", folder, "--to=out", cwd=tmp_path)["release"]


def installed(target):
    return (target / "tiny.py").read_text().split("'")[1]


def with_uv(tmp_path, index, *words, status=0):
    shutil.rmtree(target := tmp_path / "uv", ignore_errors=True)
    options = ["--no-config", "--no-cache", f"--python={sys.executable}", f"--target={target}"]
    command = ["pip", "install", *options, f"--default-index={index}", *words, "tiny"]
    cli.run(*command, cwd=tmp_path, program="uv", status=status)
    return status or installed(target)


def test_pip_and_uv_get_each_index_own_variant(tmp_path):
    release = publish_set(tmp_path)
    assert (release["version"], release["latest"]) == ("1.4.0", "1.4.0")
    assert len(list(tmp_path.glob("out/latest/*.whl"))) == 4
    with cli.serving(tmp_path / "out") as url:
        expected = {"simple": "1.4.0", "cu126/simple": "1.4.0"}
        expected |= {f"{label}/simple": f"1.4.0+{label}" for label in LABELS[:2]}
        for number, (index, version) in enumerate(expected.items()):
            pip_install(tmp_path / str(number), f"--index-url={url}/{index}/", "tiny")
            assert (
                installed(tmp_path / str(number)) == with_uv(tmp_path, f"{url}/{index}/") == version
            )
        assert with_uv(tmp_path, f"{url}/simple/", "--exclude-newer=2999-01-01") == "1.4.0"
        with_uv(tmp_path, f"{url}/simple/", "--exclude-newer=2020-01-01", status=1)
        pip_install(tmp_path / "page", "--no-index", f"--find-links={url}/latest/", "tiny")
        assert installed(tmp_path / "page") == "1.4.0"
    pip_install(tmp_path / "told", *shlex.split(release["install_each"][f"tiny+{LABELS[0]}"])[2:])
    assert installed(tmp_path / "told") == f"1.4.0+{LABELS[0]}"


def test_without_a_default_no_page_but_its_index_links_a_wheel(tmp_path):
    make_sdist(tmp_path / "1.4.0", "1.4.0")
    publish_set(tmp_path, default=False)
    make_wheel(tmp_path / "one", f"1.5.0+{LABELS[0]}", hashed=True)
    cli.run("publish", "one", "--to=out", cwd=tmp_path)
    for page in (tmp_path / "out").rglob("index.html"):
        names = [link.name for link in links.parse(page.read_bytes()) if link.sha256]
        label = page.relative_to(tmp_path / "out").parts[0]
        assert all(f"+{label}-" in name if label in LABELS else ".tar" in name for name in names)
    assert "1.5.0" in (tmp_path / f"out/{LABELS[0]}/simple/tiny/index.html").read_text()
    words = ["releases.upload", "1.4.0", "--at=out", "--index=http://127.0.0.1:9/"]
    env = {"TWINE_USERNAME": "a", "TWINE_PASSWORD": "b"}
    assert "none can go to an index" in cli.error_of(*words, cwd=tmp_path, env=env)


def test_yank_promote_and_prune_act_on_every_variant(tmp_path):
    for version in ("1.4.0", "1.5.0.dev1", "1.5.0.dev2"):
        publish_set(tmp_path, version)
    cli.run("releases.promote", "1.4.0", "--at=out", "--to=final", cwd=tmp_path)
    cli.run("releases.yank", "1.4.0", "--at=out", cwd=tmp_path)
    cli.run("releases.prune", "--keep=1", "--yes", "--at=out", cwd=tmp_path)
    for label in LABELS:
        found = links.parse((tmp_path / f"out/{label}/simple/tiny/index.html").read_bytes())
        assert [(one.name.split("-")[1], one.yanked) for one in found] == [
            (f"1.5.0.dev2+{label}", None),
            (f"1.4.0+{label}", ""),
        ]
        assert "1.4.0+" in (tmp_path / f"final/{label}/simple/tiny/index.html").read_text()
    for place in ("out", "final"):
        cli.run("releases.verify", f"--at={place}", cwd=tmp_path)


def test_a_lost_catalog_gets_its_variants_and_their_yanks_back(destination, storage, tmp_path):
    for version in ("1.0", "2.0"):
        cli.run(
            "publish",
            make_set(tmp_path / version, version, default=False)[0].path.parent,
            f"--to={destination}",
            cwd=tmp_path,
        )
    cli.run("releases.yank", "2.0", f"--at={destination}", cwd=tmp_path)
    for name in (".wheelyard/catalog.json", ".wheelyard/catalog.copy.json", "index.html"):
        remove(storage, name)
    assert repair.repair(storage).problems == []
    releases = catalog_files.read(storage)[0].newest_first
    assert [(one.state, one.variants) for one in releases] == [
        ("yanked", list(LABELS)),
        ("live", list(LABELS)),
    ]
    assert_consistent(storage, "1.0")


def test_each_variant_is_compared_with_itself(tmp_path):
    make_set(tmp_path / "old")
    make_set(tmp_path / "new", "1.4.1", labels=LABELS[1:])
    make_wheel(tmp_path / "new", f"1.4.1+{LABELS[2]}", files={"tiny.py": ""}, hashed=True)
    done = cli.run("compare", "old", "new", "--format=json", cwd=tmp_path, status=1)
    changes = json.loads(done.stdout)["changes"]
    assert {(one["kind"], one["subject"], one["distribution"]) for one in changes} == {
        ("variant-removed", LABELS[0], ""),
        ("name-removed", "tiny.VERSION", f"tiny+{LABELS[2]}"),
    }


def test_a_label_cannot_take_another_folder(tmp_path):
    make_set(tmp_path, labels=["nightly"])
    assert "+nightly cannot name" in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
