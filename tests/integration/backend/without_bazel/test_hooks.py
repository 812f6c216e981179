import sys
import zipfile

import pytest

from support import backend, cli, projects, sboms
from wheelyard.backend import settings
from wheelyard.core import machine
from wheelyard.core.errors import UsageError

TWO = {
    "tiny": {"project": {"dependencies": ["tiny-extra"]}},
    "tiny-extra": {"files": {"extra": "tiny"}},
}


def metadata_of(root, out, chosen=None, **options):
    dist_info = backend.call("prepare_metadata_for_build_wheel", root, out, chosen, **options)
    return (dist_info / "METADATA").read_text(encoding="utf-8")


@pytest.mark.parametrize("source", [{}, {"contents": None, "target": "//:wheel"}])
def test_metadata_needs_no_bazel(tmp_path, source):
    root = projects.write_tiny(tmp_path / "p", metadata={"dependencies": ["numpy"]}, **source)
    assert "Requires-Dist: numpy\n" in metadata_of(root, tmp_path / "out")
    assert not (tmp_path / "caché/toolchains").exists()


def test_the_wheel_has_the_promised_metadata_and_leaves_the_tree_alone(write, tmp_path):
    root = write(metadata={"scripts": {"tiny": "tiny:main"}})
    before = set(root.rglob("*"))
    prepared = backend.call("prepare_metadata_for_build_wheel", root, tmp_path / "metadata")
    with zipfile.ZipFile(backend.call("build_wheel", root, tmp_path / "out")) as wheel:
        assert {path.name for path in prepared.iterdir()} == {"METADATA", "entry_points.txt"}
        for path in prepared.iterdir():
            assert wheel.read(f"{prepared.name}/{path.name}") == path.read_bytes()
    assert set(root.rglob("*")) == before


def test_an_exported_tree_builds_without_git_but_a_checkout_does_not(write, tmp_path):
    root, no_git = write(), {"PATH": ""}
    assert backend.call("build_wheel", root, tmp_path / "out", env=no_git).is_file()
    cli.commit_all(root)
    error = backend.call("build_wheel", root, tmp_path / "out", status=1, env=no_git)
    assert "git is not on PATH" in error


def test_a_pure_wheel_has_an_sbom_of_itself_alone(write, tmp_path):
    document = sboms.read(backend.call("build_wheel", write(), tmp_path / "out"))
    assert document["metadata"]["component"]["purl"] == "pkg:pypi/tiny@1.0"
    assert document["components"] == {}


def test_a_setting_chooses_among_distributions(write, tmp_path):
    root, out = write(wheels=TWO), tmp_path / "out"
    assert "Requires-Dist: tiny-extra==1.0" in metadata_of(root, out)
    wheel = backend.call("build_wheel", root, out, {"distribution": "Tiny_Extra"})
    assert wheel.name == "tiny_extra-1.0-py3-none-any.whl"
    error = backend.call("build_wheel", root, out, {"distribution": "tiny-extr"}, status=1)
    assert 'Did you mean "tiny-extra"?' in error
    write(wheels=TWO, metadata={"name": "both"})
    assert "-C distribution=tiny" in backend.call("build_wheel", root, out, status=1)


@pytest.mark.parametrize(
    ("config", "chosen", "cause"),
    [
        ({}, {"debgu": "true"}, 'no config setting "debgu"\nDid you mean "debug"?'),
        ({}, {"debug": "maybe"}, 'debug cannot be "maybe"'),
        ({}, {"bazel-flags": "'--copt"}, "bazel-flags cannot be split"),
        ({"contents": {"a": "absent"}}, {}, "absent does not exist"),
        ({"contents": None, "command": ["make", "{out}"]}, {}, "brings its own build"),
    ],
)
def test_an_error_comes_first(write, tmp_path, config, chosen, cause):
    error = backend.call("build_wheel", write(**config), tmp_path / "out", chosen, status=1)
    assert error.startswith("error: ")
    assert cause in error


def test_bazel_flags_may_repeat_and_be_quoted():
    chosen = settings.parse({"bazel_flags": ["-j 1", "'--copt=-DA=b c'"], "Debug": "TRUE"})
    assert (chosen.bazel_flags, chosen.debug) == (("-j", "1", "--copt=-DA=b c"), True)


def test_a_missing_cuda_toolkit_is_named(tmp_path):
    root = projects.write_tiny(tmp_path / "p", cuda=projects.CUDA)
    env = {"CUDA_HOME": str(tmp_path)}
    error = backend.call("build_wheel", root, tmp_path, {"native": "true"}, status=1, env=env)
    assert f"no CUDA toolkit is in {tmp_path}\nSet CUDA_HOME" in error


def test_a_macos_binary_that_needs_a_library_from_bazel_is_refused(write, tmp_path):
    root = write(abi="none")
    binary = b"\xcf\xfa\xed\xfe" + bytes(28) + b"@loader_path/../_solib_darwin_arm64/\0"
    projects.write_files(root, {"tiny/_ext.so": binary})
    assert "not bundled on macOS" in backend.call("build_wheel", root, tmp_path / "o", status=1)


def test_no_hook_imports_a_cloud_github_or_lint_library(write, tmp_path):
    code = f"""import sys, wheelyard.backend as backend
for hook in backend.__all__:
    getattr(backend, hook)(None if "requires" in hook else {str(tmp_path / "out")!r})
print(*{{name.partition(".")[0] for name in sys.modules if not name.startswith("google")}})
print(*(name for name in sys.modules if name.startswith("google.")))"""
    loaded = set(backend.output_of(sys.executable, code, cwd=write()).split())
    assert "packaging" in loaded
    assert not loaded & {"astroid", "github", "invoke", "pylint", "requests", "twine"}
    assert not loaded & {"google.auth", "google.cloud.storage", "google.api_core"}


@pytest.mark.parametrize(
    ("system", "processor", "env", "tag"),
    [
        ("linux", "ppc64le", {}, "linux_ppc64le"),
        ("darwin", "arm64", {}, "macosx_14_0_arm64"),
        ("darwin", "arm64", {"MACOSX_DEPLOYMENT_TARGET": "10.9"}, "macosx_11_0_arm64"),
        ("darwin", "arm64", {"ARCHFLAGS": "-arch arm64"}, "macosx_14_0_arm64"),
        ("darwin", "x86_64", {"MACOSX_DEPLOYMENT_TARGET": "10.13"}, "macosx_10_13_x86_64"),
    ],
)
def test_a_native_tag_names_this_machine(system, processor, env, tag):
    assert machine.native_platform(system, processor, "14.5", env).tags == (tag,)


@pytest.mark.parametrize(
    ("system", "env", "cause"),
    [
        ("win32", {}, "not on win32"),
        ("darwin", {"ARCHFLAGS": "-arch arm64 -arch x86_64"}, "only for arm64"),
        ("darwin", {"MACOSX_DEPLOYMENT_TARGET": "new"}, "MACOSX_DEPLOYMENT_TARGET"),
    ],
)
def test_a_system_that_would_get_a_wrong_tag_is_refused(system, env, cause):
    with pytest.raises(UsageError, match=cause):
        machine.native_platform(system, "arm64", "14.5", env)


def test_a_deployment_target_is_compiled_for_exactly():
    found = machine.native_platform("darwin", "arm64", "14.5", {"MACOSX_DEPLOYMENT_TARGET": "13.3"})
    assert (found.oldest_macos, found.tag) == ("13.3", "macosx_13_0_arm64")
