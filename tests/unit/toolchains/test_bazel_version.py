import pytest

from support.projects import write_files
from wheelyard.toolchains.bazel_version import DEFAULT, is_generated_bazeliskrc, requested_version

# As earlier releases wrote it.
GENERATED = """# Written by `wheelyard toolchains.configure` for this machine. Do not commit it.
USE_BAZEL_VERSION=/project/.wheelyard/bazel
"""


@pytest.mark.parametrize(
    ("files", "env", "version"),
    [
        ({}, {}, DEFAULT),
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
            DEFAULT,
        ),
        ({".bazeliskrc": "#USE_BAZEL_VERSION=2\nUSE_BAZEL_FALLBACK_VERSION=error"}, {}, ""),
        ({".bazeliskrc": "USE_BAZEL_FALLBACK_VERSION=warn:8.1.0"}, {}, "8.1.0"),
        ({}, {"USE_BAZEL_FALLBACK_VERSION": "silent:9.0.0"}, DEFAULT),  # As on GitHub's runners.
    ],
)
def test_the_version_follows_bazelisks_precedence(tmp_path, files, env, version):
    write_files(tmp_path, files)
    assert requested_version(tmp_path, env, tmp_path / "home") == version


def test_a_generated_bazeliskrc_does_not_override_bazelversion(tmp_path):
    write_files(tmp_path, {".bazeliskrc": GENERATED, ".bazelversion": "8.1.0"})
    assert requested_version(tmp_path, {}, None) == "8.1.0"


@pytest.mark.parametrize(("added", "is_generated"), [("", True), ("BAZELISK_HOME=a\n", False)])
def test_a_bazeliskrc_that_the_user_added_to_is_theirs(tmp_path, added, is_generated):
    write_files(tmp_path, {".bazeliskrc": GENERATED + added})
    assert is_generated_bazeliskrc(tmp_path / ".bazeliskrc") == is_generated
