import pytest

from support.projects import BUILD, X86_64, write_files
from wheelyard.bazel import bazelrc, standins
from wheelyard.bazel.flags import Bazelrcs
from wheelyard.bazel.launcher import Launcher
from wheelyard.bazel.remote import Remote
from wheelyard.core.config import Config
from wheelyard.core.errors import ConfigError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import Arch, Platform

CONFIG = Config(pythons=("3.12",), platforms=(X86_64,)).distributions[""]


def settings_for(folder, version="7.7.1", flags=()):
    builds = [Build("3.12", Platform("2.17", Arch.X86_64))]
    return bazelrc.BazelrcInputs(
        folder, builds, Launcher(folder, version, {}, []), flags, Remote(), CONFIG
    )


@pytest.mark.parametrize(
    ("version", "known"),
    [
        ("acme/7.0.0", 1),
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
    flags = standins.dependency_system_flags(tmp_path, standins.StandIns(), launcher)
    text = bazelrc.render(tmp_path, settings_for(tmp_path, version, flags))
    assert [flag for flag in newer if flag in text] == newer[:known]


def test_the_users_bazelrc_comes_after_the_defaults_and_before_the_required_flags(tmp_path):
    lines = bazelrc.render(tmp_path, settings_for(tmp_path)).splitlines()
    in_order = [
        "common --compilation_mode=opt",
        f"try-import {bazelrc.quote(str(tmp_path))}/.bazelrc",
        "common:wheelyard --force_pic",
        f"build:{BUILD} --platforms=//wheelyard:{X86_64}",
    ]
    assert [line for line in lines if line in in_order] == in_order


def test_the_fragment_sets_nothing_without_a_config(tmp_path):
    commands = {
        line.split()[0] for line in bazelrc.render_fragment(settings_for(tmp_path)).splitlines()
    }
    assert {f"build:{X86_64}", "build:manylinux2014_x86_64", "build:cp312"} <= commands
    assert all(":" in command for command in commands)


def test_a_line_that_bazel_would_skip_for_a_byte_order_mark_is_refused(tmp_path):
    write_files(tmp_path, {".bazelrc": "\ufeff# Harmless\nimport %workspace%/more\n"})
    write_files(tmp_path, {"more": "\ufeffbuild -k\n"})
    with pytest.raises(ConfigError, match=r"more: Bazel would skip the line '\\ufeffbuild -k'"):
        Bazelrcs(tmp_path / ".bazelrc", tmp_path)
