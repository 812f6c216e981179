"""Wheels that a command makes. These commands only copy one, so Bazel need not run."""

import json
import zipfile

import pytest

from support import cli
from support.projects import BUILD, CUDA, X86_64, load_tiny, write_files, write_pure
from wheelyard.release.build import collect

COPY = {"contents": None, "command": ["cp", "-r", "made/.", "{out}"]}
HEAD = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n"


def made(root, members=None, *, name="tiny", version="1.0", more="", file="a.whl"):
    (root / "made").mkdir(exist_ok=True)
    info = {f"{name}-{version}.dist-info/METADATA": HEAD.format(name, version) + more}
    with zipfile.ZipFile(root / "made" / file, "w") as wheel:
        for place, content in (info | (members or {f"{name}.py": ""})).items():
            wheel.writestr(place, content)


@pytest.mark.parametrize(
    ("wheel", "cause"),
    [
        ({"version": "0.9"}, "has the version 0.9, and this release is 1.0"),
        ({"name": "other"}, "must make one wheel of tiny, and made other (a.whl)"),
        ({"members": {"../up.py": ""}}, "../up.py lies outside the wheel"),
        ({"members": {"a": "", "a/b.py": ""}}, "two of its members fill a/b.py"),
        ({"more": "Requires-Dist: a b\n"}, "the METADATA of a.whl is not valid"),
    ],
)
def test_a_wrong_wheel_is_refused_with_its_cause(tmp_path, wheel, cause):
    made(write_pure(tmp_path, **COPY), **wheel)
    assert cause in cli.error_of("build", cwd=tmp_path)


@pytest.mark.parametrize("member", ["tiny-1.0.dist-info/METADATA", "tiny.py"])
def test_an_encrypted_member_is_named(tmp_path, member):
    made(write_pure(tmp_path, **COPY))
    with zipfile.ZipFile(tmp_path / "made/a.whl", "a") as wheel:
        wheel.getinfo(member).flag_bits |= 1
        wheel.writestr("more.py", "")
    assert f"{member} is encrypted" in cli.error_of("build", cwd=tmp_path)


def test_a_command_that_fails_or_makes_nothing_is_explained(tmp_path):
    write_pure(tmp_path, **COPY)
    assert "command ended with status 1" in cli.error_of("build", cwd=tmp_path)
    write_files(tmp_path, {"made/tiny.tar.gz": ""})
    assert "made no wheel, only tiny.tar.gz" in cli.error_of("build", cwd=tmp_path)


def test_a_nightly_is_stamped_into_each_wheel_and_its_pin_on_a_sibling(tmp_path):
    write_pure(tmp_path, **COPY, abi="pure", wheels={"tiny": {}, "core": {}})
    made(tmp_path, {"tiny.py": "import core"}, more="Requires-Dist: core==1.0\n")
    made(tmp_path, name="core", file="b.whl")
    cli.commit_all(tmp_path)
    tiny, _ = cli.run_json("build", "--nightly", cwd=tmp_path)["wheels"]
    version = tiny["wheel"].split("-")[1]
    metadata = zipfile.ZipFile(tmp_path / "dist" / tiny["wheel"]).read(
        f"tiny-{version}.dist-info/METADATA"
    )
    assert version.startswith("1.0.dev")
    assert f"Version: {version}\nRequires-Dist: core=={version}\n" in metadata.decode()


def test_placeholders_are_filled_and_before_build_may_write_the_sources(tmp_path):
    script = """import json, os, pathlib, sys
assert pathlib.Path(os.environ["HEADERS"], "Python.h").is_file()
assert os.access(os.environ["ROOT"] + "/bin/nvcc", os.X_OK)
assert os.path.isfile(os.environ["ROOT"] + "/include/cuda_runtime.h")
assert os.path.isfile(os.environ["ROOT"] + "/lib64/libcudart_static.a")
pathlib.Path("seen.json").write_text(json.dumps(sys.argv[1:]))
"""
    words = ["{python-version}", "{python-tag}", "{version}", "{platform}", "{arch}", "$(a) {{b}}"]
    write_pure(
        tmp_path,
        contents={"tiny": "tiny", "tiny/seen.json": "seen.json"},
        cuda=CUDA,
        abi="pure",
        env={"HEADERS": "{python-include}", "ROOT": "{cuda}"},
        **{"before-build": {"command": ["{python}", "-c", script, *words]}},
    )
    (record,) = cli.run_json("build", cwd=tmp_path)["wheels"]
    seen = json.loads(zipfile.ZipFile(tmp_path / "dist" / record["wheel"]).read("tiny/seen.json"))
    assert seen == ["3.12", "cp312", "1.0", X86_64, "x86_64", "$(a) {b}"]
    assert (tmp_path / "wheelyard-artifacts" / BUILD / "before-build.log").is_file()


@pytest.mark.parametrize("link", ["bazel-bin", "build/temp.linux-x86_64-cpython-312/bazel-bin"])
@pytest.mark.parametrize("built_for", [X86_64, "manylinux_2_28_x86_64", "k8"])
def test_only_this_platforms_outputs_may_supply_a_library(tmp_path, link, built_for):
    project = load_tiny(tmp_path / "project", **COPY)
    folder = tmp_path / f"execroot/_main/bazel-out/{built_for}-opt/bin"
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(parents=True)
    (project.root / link).symlink_to(folder)
    found = collect.bin_folders_of_command(
        project.distributions[0], project.config.target_platforms[0]
    )
    assert found == ((folder,) if built_for == X86_64 else ())
