"""Whole releases of a pure Python project, for which Bazel need not run."""

import json

import pytest

from support import cli
from support.gcs_server import Fault
from support.projects import BUILD, edit, write_pure, write_tiny
from support.wheels import Compilers, make_sdist, make_wheel


def release(root):
    outcome = cli.run_json("release", cwd=root)["release"]
    return outcome["result"], outcome["version"]


def test_an_edit_under_a_published_version_is_refused(tmp_path):
    assert release(write_pure(tmp_path)) == ("published", "1.0")
    assert release(tmp_path) == ("already published", "1.0")
    edit(tmp_path / "tiny/__init__.py", "1", "2")
    assert "Raise the version" in cli.error_of("release", cwd=tmp_path)


def test_edits_become_post_releases_where_the_config_says_so(tmp_path):
    release(write_pure(tmp_path, publish={"if-version-taken": "post-release"}))
    for old, new, version in (("1", "2", "1.0.post1"), ("2", "1", "1.0.post2")):
        edit(tmp_path / "tiny/__init__.py", old, new)
        assert release(tmp_path) == ("published", version)
    assert release(tmp_path) == ("already published", "1.0.post2")
    assert [path.name.split("-")[1] for path in tmp_path.glob("dist/*.whl")] == ["1.0.post2"]


def test_a_release_reaches_the_configured_bucket(tmp_path, bucket, gcs_server):
    cli.commit_all(write_pure(tmp_path, publish={"to": bucket}))
    lines = cli.run("release", cwd=tmp_path).stdout.splitlines()
    assert lines[-1].startswith(f"pip install --no-index --find-links {gcs_server.url}/")
    (objects,) = gcs_server.buckets.values()
    assert "team wheels/latest/manifest.json" in objects


def test_an_unwritable_destination_is_found_before_the_build(tmp_path, bucket, gcs_server):
    gcs_server.faults.append(Fault(lambda request: request.method == "POST", 403))
    cli.commit_all(write_tiny(tmp_path))
    for destination in (bucket, "ext.c/below a file"):
        done = cli.run("release", "--to", destination, cwd=tmp_path, status=1)
        assert "cannot use the destination" in done.stderr
        assert done.stderr.count("start ") == 1


@pytest.mark.parametrize(
    "words", ["release --dry-run", "--dry release", "-R release", "release -R"]
)
def test_every_spelling_of_a_dry_run_publishes_nothing(tmp_path, words):
    assert "Dry run: did not" in cli.run(*words.split(), cwd=write_pure(tmp_path)).stdout
    assert not (tmp_path / "releases").exists()


def test_builds_made_apart_are_published_together(tmp_path):
    write_pure(tmp_path, pythons=["3.12", "3.13"])
    cli.run("build", "--only", BUILD, "--out=all", cwd=tmp_path)
    assert "--partial" in cli.error_of("publish", "all", "--to=out", cwd=tmp_path)
    cli.run("build", "--only=cp313-*", "--out=all", cwd=tmp_path)
    cli.run("publish", "all", "--to=out", cwd=tmp_path)
    assert len(list(tmp_path.glob("out/latest/*.whl"))) == 2


def test_a_release_leaves_the_checkout_clean(tmp_path):
    head = cli.commit_all(write_pure(tmp_path))
    for _ in range(2):
        assert cli.run_json("release", cwd=tmp_path)["wheels"][0]["commit"] == head
    assert cli.git(tmp_path, "status", "--porcelain") == ""


def test_included_files_join_the_release_and_leave_the_tree_clean(tmp_path, bucket, gcs_server):
    head = cli.commit_all(write_pure(tmp_path))
    for tag in ("cp312-cp312-macosx_14_0_arm64", "cp312-cp312-win_amd64"):
        make_wheel(tmp_path / "other runners", tag=tag, files={"tiny/_ext.so": "Mach-O"})
    make_sdist(tmp_path / "source")
    included = "--include=other runners", "--include=source"
    cli.run("release", "--to", bucket, *included, cwd=tmp_path)
    (objects,) = gcs_server.buckets.values()
    built, *others = json.loads(objects["team wheels/1.0/manifest.json"].content)["files"]
    assert (built["commit"], built["checks"]["import"]) == (head, "passed")
    assert (len(built["toolchain"]), built["checks"]["gpu"]) == (64, "not run")
    assert [set(file["checks"].values()) for file in others] == [{"not run"}] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"version": "2.0"}, "has the version 2.0"),
        ({"tag": f"cp312-{BUILD}"}, "which this release builds"),
    ],
)
def test_a_wrong_included_file_is_found_before_the_build(tmp_path, options, cause):
    make_wheel(write_pure(tmp_path) / "more", **options)
    said = cli.run("release", "--include=more", cwd=tmp_path, status=1).stderr
    assert (cause in said, "start   Pack" in said) == (True, False)


def test_the_config_can_let_a_pre_release_be_latest(tmp_path):
    release(write_pure(tmp_path, publish={"prereleases-can-be-latest": True}))
    for version, cwd in (("2.0rc1", tmp_path), ("2.0rc2", tmp_path.parent)):
        folder = make_wheel(tmp_path / version, version).path.parent
        published = cli.run_json("publish", folder, "--to", tmp_path / "releases", cwd=cwd)
        assert published["release"]["latest"] == version
    edit(tmp_path / "pyproject.toml", "latest = true", "latest = false")
    assert cli.run_json("release", cwd=tmp_path)["release"]["latest"] == "1.0"


@pytest.mark.parametrize(("tests", "skipped"), [(["//..."], True), ([], False)])
def test_the_record_says_whether_bazel_tests_were_skipped(tmp_path, tests, skipped):
    (record,) = cli.run_json("build", cwd=write_pure(tmp_path, tests=tests))["wheels"]
    assert record["tests_skipped"] is skipped
    done = cli.run("release", "--built=dist", cwd=tmp_path, status=1 if skipped else 0)
    assert ("built without the Bazel tests" in done.stderr) == skipped


LOADS_DRIVER = """import ctypes, os
if path := os.environ.get("CUDA_TEST_DRIVER"):
    driver = ctypes.CDLL(path)
"""


def test_wheels_wait_in_dist_until_a_gpu_has_tested_them(workspace, tmp_path):
    """The GPU is a stub of NVIDIA's driver library, which the wheel loads before the probe does."""
    build = 'load("//wheelyard:cuda.bzl", "cuda_library")\n'
    build += 'cuda_library(name = "k", srcs = ["k.cu"], alwayslink = 1)\n'
    build += 'cc_binary(name = "lib", deps = [":k"], linkshared = True)\n'
    write_tiny(
        workspace,
        {
            "BUILD.bazel": build,
            "k.cu": "__global__ void k() {}\n",
            "tiny/__init__.py": LOADS_DRIVER,
        },
        contents={"tiny": "tiny", "tiny/libk.so": "//:lib"},
        cuda={"version": "12.9", "archs": ["sm_80"]},
        wheel_test={"command": ["python", "-c", "import os; assert 'CUDA_FAIL' not in os.environ"]},
        publish={"require-gpu": ["*x86_64"]},
    )
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    assert "no GPU has tested" in cli.error_of("release", cwd=workspace, env=no_gpu)
    words = "publish", workspace / "dist", "--to=out"
    assert "no GPU has tested" in cli.error_of(*words, cwd=tmp_path)
    compilers = Compilers(tmp_path / "driver")

    def gpu_check(init_status, env=None, status=0):
        source = f"int cuInit(int flags) {{ return {init_status}; }}"
        driver = compilers.link("libcuda.so.1", source, "-Wl,-soname,libcuda.so.1")
        env = {"CUDA_TEST_DRIVER": str(driver)} | (env or {})
        (record,) = cli.run_json("try", "dist", cwd=workspace, env=env, status=status)["wheels"]
        return cli.checks_of(record)["gpu"]["status"]

    assert gpu_check(100) == "not run"  # CUDA_ERROR_NO_DEVICE
    assert gpu_check(0, {"CUDA_FAIL": "1"}, status=1) == "not run"
    sanitize = "try", "dist", "--sanitize=cuda"
    (record,) = cli.run_json(*sanitize, cwd=workspace, env=no_gpu)["wheels"]
    assert cli.checks_of(record)["cuda-sanitizer"]["status"] == "not run"
    assert gpu_check(0) == "passed"
    cli.run("try", "dist", cwd=workspace, env=no_gpu)  # A later run elsewhere keeps the pass.
    cli.run(*words, cwd=tmp_path)
    (file,) = json.loads((tmp_path / "out/1.0/manifest.json").read_text())["files"]
    assert file["checks"]["gpu"] == "passed"
