import json
import os

import pytest

from support import cli
from support.projects import X86_64, write_files, write_tiny
from wheelyard.bazel import bazelrc, standins
from wheelyard.bazel.launcher import Launcher
from wheelyard.bazel.remote import Remote
from wheelyard.toolchains.bazel_version import DEFAULT as BAZEL_VERSION
from wheelyard.toolchains.bazel_version import requested_version


@pytest.mark.parametrize(
    ("files", "env", "version"),
    [
        ({}, {}, BAZEL_VERSION),
        ({".bazelversion": "\ufeff8.1.0\r\n# Why\r\n"}, {}, "8.1.0"),
        ({".bazelversion": "8.1.0", "home/.bazeliskrc": "USE_BAZEL_VERSION=3"}, {}, "3"),
        (
            {".bazeliskrc": "USE_BAZEL_VERSION = 2\r\n", "home/.bazeliskrc": "USE_BAZEL_VERSION=3"},
            {},
            "2",
        ),
        ({".bazeliskrc": "USE_BAZEL_VERSION=2"}, {"USE_BAZEL_VERSION": "1"}, "1"),
        ({"MODULE.bazel": 'module(\r\n bazel_compatibility = [\r\n ">=8.0.0"])'}, {}, "8.x"),
        (
            {"MODULE.bazel": 'module(bazel_compatibility = [">=7.1.0"])  # ">=9.0.0"'},
            {},
            BAZEL_VERSION,
        ),
        ({".bazeliskrc": "#USE_BAZEL_VERSION=2\nUSE_BAZEL_FALLBACK_VERSION=error"}, {}, ""),
    ],
)
def test_the_version_follows_bazelisks_precedence(tmp_path, files, env, version):
    write_files(tmp_path, files)
    assert requested_version(tmp_path, env, tmp_path / "home") == version


@pytest.mark.parametrize(
    ("version", "known"),
    [
        ("6.5.0", 0),
        ("acme/6.x", 0),
        ("7.0.2", 1),
        ("7.4.1", 2),
        ("7.x", 2),
        ("8.7.0", 3),
        ("latest", 3),
    ],
)
def test_no_bazel_gets_a_flag_that_is_newer_than_it(tmp_path, version, known):
    newer = [
        "--remote_download_regex",
        "--experimental_disk_cache_gc_max_size",
        "--enable_workspace",
    ]
    write_files(tmp_path, {"WORKSPACE": ""})
    launcher = Launcher(tmp_path, version, {}, [])
    system = standins.system_flags(tmp_path, standins.StandIns(), launcher)
    text = bazelrc.render(
        tmp_path, bazelrc.Setting(tmp_path, [], launcher, system, Remote(), False)
    )
    assert [flag for flag in newer if flag in text] == newer[:known]


def script(path, text):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def test_another_version_is_fetched_by_bazelisk_and_not_replaced(workspace, gcs_server):
    mirror = f"BAZELISK_BASE_URL={gcs_server.url}/mirror"
    write_tiny(workspace, {".bazelversion": "7.6.1\n", ".bazeliskrc": mirror})
    gcs_server.buckets["mirror"] = {}
    assert "7.6.1" in cli.error_of("test", cwd=workspace)
    assert gcs_server.requests[0].path == "/mirror/7.6.1/bazel-7.6.1-linux-x86_64"


def test_tools_bazel_wraps_the_locked_bazel(workspace):
    write_tiny(workspace)
    script(workspace / "tools/bazel", '"$BAZEL_REAL" --version; exec "$BAZEL_REAL" "$@"')
    done = cli.run("check", "--format=json", cwd=workspace)
    assert f"bazel {BAZEL_VERSION}" in done.stderr
    assert json.loads(done.stdout)["checks"][X86_64][1]["detail"] == "//:ext"
    assert "--output_file" not in next(workspace.rglob("without-cuda/bazel.log")).read_text()


def test_a_bazelisk_on_path_is_the_one_that_runs(workspace, tmp_path):
    write_tiny(workspace)
    script(tmp_path / "bazelisk", 'echo "ours was asked for $USE_BAZEL_VERSION"; exit 1')
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "USE_BAZEL_VERSION": "8.0.0"}
    assert "ours was asked for 8.0.0" in cli.error_of("test", cwd=workspace, env=env)
