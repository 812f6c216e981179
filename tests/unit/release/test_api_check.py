"""`release` against the last release, by way of `--built`, which needs no toolchain."""

import json

import pytest

from support import cli, projects
from support.comparing import breaks, classes
from support.gcs_server import Fault
from support.projects import BUILD
from support.publishing import assert_consistent, copy_stored_format, publish, read_all, remove
from support.wheels import make_wheel, with_record
from wheelyard.ci.actions import summary
from wheelyard.ci.checks import api_preview
from wheelyard.core import project as loading
from wheelyard.core import version as versions
from wheelyard.core.errors import CheckError
from wheelyard.release import pipeline
from wheelyard.release.gate.target import Target
from wheelyard.release.publish.maintain import repair, yank
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.run import Request

EXTENSION = "ext.cpython-312-darwin.so"
REFUSE = {"on-break": "refuse"}


class Releases:
    def __init__(self, folder, to=None):
        self.folder, self.root = folder, folder / "project"
        self.to = to or str(folder / "releases")
        self.storage = open_destination(self.to, folder)

    def release(self, version, code, *, api=REFUSE, nightly=False, files=None, **options):
        settings = {"metadata": {"version": version}, "publish": {"to": self.to}, "api": api}
        projects.write_pure(self.root, abi="pure", **settings)
        if not (self.root / ".git").exists() or cli.git(self.root, "status", "--porcelain"):
            cli.commit_all(self.root)
        request = Request(loading.find(self.root), nightly=nightly)
        version = str(versions.choose(request.project, nightly=nightly))
        built = self.folder / "built" / version
        wheel = make_wheel(built, version, files={"m.py": code} | (files or {}))
        recorded = options.pop("compiled", {})
        with_record(wheel, build=BUILD, commit=request.checkout.commit, compiled_modules=recorded)
        target = Target(options.pop("to", None), **options)
        return pipeline.release_built(request, target, built)


@pytest.fixture
def releases(tmp_path):
    releases = Releases(tmp_path)
    publish(releases.storage, make_wheel(tmp_path / "first", files={"m.py": classes("a b")}))
    return releases


def test_a_first_release_is_not_run(tmp_path):
    api = Releases(tmp_path).release("1.0", "").api
    assert (api.status, api.detail) == ("not run", "no final version before 1.0 is published")


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_refusal_comes_before_anything_is_published(tmp_path, destination, dry_run):
    releases = Releases(tmp_path, destination)
    releases.release("1.0", classes("a b"))
    before = read_all(releases.storage)
    with pytest.raises(CheckError, match=r"would have to be 2.0:\n  name-removed:m.b$"):
        releases.release("1.1", classes("a"), dry_run=dry_run)
    assert read_all(releases.storage) == before
    assert releases.release("2.0", classes("a"), dry_run=dry_run).api.status == "passed"


@pytest.mark.parametrize(("api", "status"), [({}, "failed"), ({"on-break": "ignore"}, "not run")])
def test_by_default_a_break_only_warns(releases, capsys, api, status):
    result = releases.release("1.1", classes("a"), api=api)
    assert (result.outcome.result, result.api.status) == ("published", status)
    assert ("name-removed:m.b" in capsys.readouterr().err) == (status == "failed")


def test_allow_accepts_a_break_and_a_stale_entry_is_reported(releases, capsys):
    api = REFUSE | {"allow": ["name-removed:m.b", "name-removed:m.c"], "exclude": ["m.a"]}
    assert releases.release("1.1", "", api=api).api.detail == "1 accepted break since 1.0"
    assert '"name-removed:m.c" in tool.wheelyard.api.allow matches no' in capsys.readouterr().err


def test_the_baseline_is_the_newest_live_final_version_below(releases, tmp_path):
    for version in ("1.1", "1.2rc1", "2.0", "1.2+cu12", "1.2+cu13", "1.3+cu12"):
        publish(
            releases.storage, make_wheel(tmp_path / version, version, files={"m.py": classes("a")})
        )
    yank.yank(releases.storage, "1.1", "", dry_run=False)
    for version, expected in (("1.2+cu14", "1.0"), ("1.3+cu13", "1.2+cu13"), ("2.1", "2.0")):
        assert releases.release(version, classes("a b"), dry_run=True).api.old == expected


def test_a_prerelease_elsewhere_is_judged_against_the_final_versions(releases, tmp_path):
    with pytest.raises(CheckError, match=r"name-removed:m\.b"):
        releases.release("1.1rc1", classes("a"), to=str(tmp_path / "staging"))
    assert releases.release("2.0rc1", classes("a"), to=str(tmp_path / "staging")).api.old == "1.0"


def test_a_nightly_is_compared_but_never_refused(releases):
    result = releases.release("1.1", classes("a"), nightly=True)
    assert (result.outcome.result, breaks(result.api)) == ("published", ["name-removed:m.b"])


def test_a_rerun_succeeds_although_its_baseline_has_changed(releases, tmp_path):
    releases.release("1.2", classes("a b"))
    publish(releases.storage, make_wheel(tmp_path / "1.1", "1.1", files={"m.py": classes("c")}))
    result = releases.release("1.2", classes("a b"))
    assert (result.outcome.result, result.api.status) == ("already published", "failed")
    assert_consistent(releases.storage, "1.2")


def test_a_missing_wheel_of_the_baseline_is_not_compatible(releases):
    remove(releases.storage, "1.0/tiny-1.0-py3-none-any.whl")
    with pytest.raises(CheckError, match=r"unreadable:tiny-1.0-py3-none-any.whl \(it is missing"):
        releases.release("1.1", classes("a b"))


def test_compiled_names_are_stored_for_the_next_release(tmp_path):
    releases, files = Releases(tmp_path), {EXTENSION: "code"}
    releases.release("1.0", "", files=files, compiled={"ext": ("f", "g")})
    with pytest.raises(CheckError, match=r"name-removed:ext\.g"):
        releases.release("1.1", "", files=files, compiled={"ext": ("f",)})


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_release_of_an_earlier_format_is_a_baseline(tmp_path, number):
    copy_stored_format(number, tmp_path / "releases")
    api = Releases(tmp_path).release("1.1", "", api={}).api
    assert api.old == "1.0"
    assert [one.name for one in api.changes if one.kind in ("unreadable", "module-added")] == [
        "module-added:m"
    ]


def test_the_page_and_the_summary_show_changes_as_text(tmp_path, monkeypatch):
    releases, header = Releases(tmp_path), "include/<script>`@all.h"
    releases.release("1.0", "", files={header: ""})
    result = releases.release("2.0", "\n".join(f"a{number} = 1" for number in range(30)))
    page = releases.storage.read(layout.PAGE)[0].decode()
    assert "<summary>API: 1 break since 1.0, which 2.0 allows</summary>" in page
    assert "<code>header-removed:include/&lt;script&gt;`@all.h</code>" in page
    assert '11 more in <a href="2.0/manifest.json">' in page
    assert len(json.loads(releases.storage.read("2.0/manifest.json")[0])["api"]["changes"]) == 31

    for name in (layout.CATALOG, layout.CATALOG_COPY):
        remove(releases.storage, name)
    repair.repair(releases.storage)
    assert b"header-removed:include/&lt;script" in releases.storage.read(layout.PAGE)[0]

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    summary.add(result)
    written = (tmp_path / "summary").read_text(encoding="utf-8")
    assert "- **Break:** `header-removed:include/<script>'@\N{ZERO WIDTH SPACE}all.h`\n" in written


def test_a_preview_builds_nothing_if_it_cannot_compare(tmp_path, bucket, gcs_server):
    def reason(**settings):
        root = projects.write_pure(tmp_path / "project", publish={"to": bucket}, **settings)
        result = api_preview.run(Request(loading.find(root)), None, anonymous=True)
        assert result.status == "not run"
        return result.detail

    assert reason() == f"no final version is published in {bucket}"
    assert reason(contents=None) == "the config has no wheel"
    publish(open_destination(bucket, tmp_path), make_wheel(tmp_path, "2.0"))
    assert reason() == "no final version before 1.0 is published"
    gcs_server.faults.append(Fault(lambda request: request.mentions("catalog"), 403))
    assert reason() == f"{bucket} cannot be read without credentials"
