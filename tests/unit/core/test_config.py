import pytest

from support.projects import AARCH64, CUDA, X86_64, edit, load_tiny, write_tiny
from wheelyard.core import placeholders, project, tables
from wheelyard.core.errors import ConfigError

SOURCE = {"source": "glibc.tar.xz", "sha256": "0" * 64}


@pytest.mark.parametrize(
    ("settings", "key", "fix"),
    [
        ({"platform": []}, "platform: unknown key", '"platforms"'),
        ({"cuda": CUDA | {"arches": []}}, "cuda.arches: unknown key", '"archs"'),
        ({"publish": {"if_version_taken": "refuse"}}, "if_version_taken", '"if-version-taken"'),
        ({"publish": {"if-version-taken": "post"}}, "publish.if-version-taken", "post-release"),
        ({"wheel_test": {"abi": "abi3"}}, "try.abi: unknown key", "a key of [tool.wheelyard]"),
        ({"pythons": None}, "pythons: missing", "Add this key"),
        ({"pythons": []}, "pythons: is empty", "one entry"),
        ({"pythons": "3.12"}, "pythons: expected a list", "brackets"),
        ({"pythons": [3.10]}, "pythons[0]: expected a string", "quotes"),
        ({"pythons": ["2.7"]}, 'pythons: "2.7"', "3.12"),
        ({"platforms": ["manylinux_2_17_amd64"]}, "platforms", "manylinux_2_17_"),
        ({"platforms": ["win32"]}, "platforms", X86_64),
        ({"cuda": CUDA | {"version": 12.9}}, "cuda.version: expected a string", "quotes"),
        ({"cuda": CUDA | {"archs": ["8.0"]}}, "cuda.archs", '"sm_80"'),
        ({"cuda": CUDA | {"libraries": ["cutlass"]}}, '"cutlass" is not supported', "cublas, "),
        ({"cuda": CUDA | {"libraries": ["nccl", "NCCL"]}}, "names a library twice", "Remove"),
        ({"cuda": CUDA | {"libraries": ["nccl[a]"]}}, "cuda.libraries", '"cudnn==9.10.*"'),
        ({"clang": "21"}, "clang: has no effect", 'compiler = "clang"'),
        ({"compiler": "clang", "clang": "14"}, "clang: is too old", '"17"'),
        ({"cxx-runtime": "system"}, "before the C++11 ABI", "manylinux_2_28_x86_64"),
        ({"cxx-runtime": "static", "compiler": "project"}, "has no effect", "your toolchain"),
        ({"cuda": True}, "cuda: expected a table", "braces"),
        ({"platforms": ["manylinux_2_31"]}, "has no prebuilt glibc", "manylinux_2_28_x86_64"),
        ({"platforms": ["manylinux_2_12"]}, "not a supported platform", "manylinux"),
        ({"pythons": ["cp314t"]}, "pythons", "3.14t"),
        ({"glibc": {"patches": []}}, "glibc", "braces"),
        ({"glibc": {"2.17": {}}}, "glibc", X86_64),
        ({"glibc": {X86_64: {"patch": []}}}, f"glibc.{X86_64}.patch: unknown key", '"patches"'),
        ({"glibc": {X86_64: {}, "manylinux2014": {}}}, "both describe", "one table"),
        ({"glibc": {X86_64: {"patches": ["a\\b"]}}}, "not a relative path", "`/`"),
        ({"glibc": {X86_64: {"configure": ["--a"]}}}, "source: missing", "tarball"),
        ({"glibc": {X86_64: {"source": "a"}}}, "sha256", "sha256sum"),
        ({"glibc": {X86_64: SOURCE | {"configure": ["--prefix=/"]}}}, "configure", "Remove"),
        ({"remote-cache": {"url": "cache:9092"}}, "remote-cache.url", "grpcs://"),
        ({"remote-cache": {"url": "https://a:b@cache"}}, "holds credentials", "~/.bazelrc"),
        ({"remote-cache": {"url": "gs://a\nbuild --b"}}, "remote-cache.url", "grpcs://"),
        ({"remote-cache": {"url": "http://cache:99999"}}, "Port out of range", ""),
        ({"abi3-from": "3.14t"}, "abi3-from", "3.14, 3.15"),
        ({"stubgen": ["stubs"]}, "stubgen", "//python:wheel"),
        ({"contents": None, "target": "//:a", "stubgen": ["//:b"]}, "stubgen", "its own stubs"),
        ({"target": "//:wheel"}, "files and target: cannot go together", "`command`"),
        ({"contents": None, "target": "wheel"}, "target", "//python:wheel"),
        ({"contents": None, "command": ["make"]}, "is not given {out}", "--dist-dir"),
        ({"bazel-flags": ["--a={pyhton}"]}, "{pyhton} is not a placeholder", '"python"'),
        ({"bazel-flags": ["-c opt"]}, "is several words", "one word"),
        ({"env": {"ROOT": "{cuda}"}}, "cuda: missing", "cuda.version"),
        ({"env": {"A B": ""}}, "env", "PYTHON_BIN_PATH"),
        ({"per-platform": {"arm": {}}}, "per-platform", X86_64),
        ({"before-build": {"command": ["./configure -y"]}}, "before-build", "as its own string"),
        ({"max-size": "big"}, "max-size", "100 MiB"),
        ({"abi": "ABI3"}, "abi", '"abi3"'),
        ({"external-libraries": {"liba.so": "/usr/lib"}}, "external-libraries", "site-packages"),
        ({"wheels": {"a_b": {}, "A-B": {}}}, "one name to pip", "Rename"),
        ({"wheels": {"a": {"cuda": True}}}, "wheels.a.cuda", "false"),
        ({"wheels": {"a": {"project": {"version": "2"}}}}, "cannot be set here", "one version"),
        ({"wheels": {"a": {"platform": []}}}, "wheels.a.platform: unknown", '"platforms"'),
        ({"gcc": '14")'}, "gcc", '"14.3"'),
        ({"contents": {"../up": "tiny"}}, 'files."../up"', "relative"),
        ({"contents": {"a": {"so": "//:x"}}}, "files.a: expected a string", "quotes"),
        ({"contents": {"a": "/etc"}}, 'files."a"', "relative"),
        ({"contents": {"a": "//..."}}, "is a pattern", "one target"),
        ({"wheel_test": {"command": ["pytest tests"]}}, "try.command", "as its own string"),
        ({"wheel_test": {"command": ["pytest", "--junitxml=a"]}}, "try.command", "Remove the flag"),
        ({"wheel_test": {"sources": ["../tests"]}}, "try.sources", "below"),
        ({"wheel_test": {"requires": ["a b"]}}, "try.requires", ""),
        ({"wheel_test": {"extras": ["test"]}}, "try.extras", ""),
        ({"metadata": {"requires-python": ">=3.13"}}, "requires-python", "Change one"),
        ({"metadata": {"version": "one"}}, "project.version", ""),
    ],
)
def test_a_mistake_names_its_file_and_key_and_the_fix(tmp_path, settings, key, fix):
    with pytest.raises(ConfigError) as raised:
        load_tiny(tmp_path, **settings)
    assert str(raised.value).startswith(str(tmp_path / "pyproject.toml"))
    assert key in str(raised.value)
    assert fix in raised.value.advice


@pytest.mark.parametrize(
    "platforms",
    [
        ["manylinux2014"],
        ["manylinux_2_17"],
        ["Manylinux2014_X86_64", X86_64, "manylinux2014_aarch64"],
    ],
)
def test_spellings_of_a_platform_give_one_matrix(tmp_path, platforms):
    matrix = load_tiny(tmp_path, platforms=platforms).config.matrix
    assert list(map(str, matrix)) == [f"cp312-{X86_64}", f"cp312-{AARCH64}"]


def test_patches_for_a_platform_that_is_not_built_give_a_warning(tmp_path, capsys):
    load_tiny(tmp_path, glibc={"manylinux2014": {}, "manylinux_2_28": {}})
    assert capsys.readouterr().err.endswith("manylinux_2_28 is for none of the platforms\n")


def test_ptx_is_for_the_newest_architecture(tmp_path):
    cuda = load_tiny(tmp_path, cuda=CUDA | {"archs": ["sm_100a", "SM_90", "sm_90"]}).config.cuda
    assert (cuda.capabilities, cuda.ptx_capability) == (["90", "100a"], "90")


def test_a_file_saved_on_windows_gives_the_same_config(tmp_path):
    clean, path = load_tiny(tmp_path).config, tmp_path / "pyproject.toml"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert project.find(tmp_path).config == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[project]".encode("utf-16"), "not UTF-8"),
        (b"[project", "not valid TOML"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * (tables.MAX_TEXT_BYTES + 1), "larger than the limit"),
    ],
    ids=["utf-16", "unfinished", "nested", "huge"],
)
def test_an_unreadable_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "pyproject.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        project.find(tmp_path)


def test_the_project_is_found_from_below_another_pyproject(tmp_path):
    write_tiny(tmp_path, {"tiny/pyproject.toml": "[tool.other]"})
    assert project.find(tmp_path / "tiny").root == tmp_path
    edit(tmp_path / "pyproject.toml", "tool.wheelyard", "tool.other")
    with pytest.raises(ConfigError, match=r"has a \[tool.wheelyard\] table"):
        project.find(tmp_path / "tiny")


def test_flags_add_up_and_variables_override_from_project_to_platform_to_wheel(tmp_path):
    def options(name):
        return {"bazel-flags": [f"--{name}"], "env": {"LAST": name, name: ""}}

    own = options("wheel") | {"per-platform": {AARCH64: options("both")}, "cuda": False}
    settings = options("project") | {"per-platform": {"manylinux2014_aarch64": options("arm")}}
    loaded = load_tiny(
        tmp_path, platforms=["manylinux2014"], cuda=CUDA, wheels={"a": own, "b": {}}, **settings
    )
    first, second = (distribution.config for distribution in loaded.distributions)
    x86_64, aarch64 = map(first.options_for, first.target_platforms)
    assert x86_64.bazel_flags == ("--project", "--wheel")
    assert aarch64.bazel_flags == ("--project", "--arm", "--wheel", "--both")
    assert (aarch64.env["LAST"], len(aarch64.env)) == ("both", 5)
    assert (first.cuda, second.cuda.version) == (None, "12.9")


@pytest.mark.parametrize(
    ("abi", "wheels"),
    [
        ("cpython", {"cp313-cp313": 1, "cp312-cp312": 1, "cp314-cp314t": 1}),
        ("abi3", {"cp312-abi3": 2, "cp314-cp314t": 1}),
        ("none", {"py3-none": 3}),
    ],
)
def test_the_abi_decides_which_pythons_share_a_wheel(tmp_path, abi, wheels):
    plans = (
        load_tiny(tmp_path, pythons=["3.13", "3.12", "3.14t"], abi=abi)
        .distributions[0]
        .config.plans
    )
    assert {plan.python_and_abi: len(plan.builds) for plan in plans} == wheels


def test_only_known_names_in_single_braces_are_filled():
    word = "{version} {{version}} ${version} {} {A} {'a': 1}"
    assert placeholders.fill(word, str.upper) == "VERSION {version} ${version} {} {A} {'a': 1}"
