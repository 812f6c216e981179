import pytest

from wheelyard.ci.actions.groups import group_builds
from wheelyard.core import validation
from wheelyard.core.errors import ConfigError
from wheelyard.core.matrix import select

X86_64 = "manylinux_2_28_x86_64"
TABLE = {
    "pythons": ["3.12", "3.13"],
    "platforms": [X86_64],
    "bazel-flags": ["--copt=-O3"],
    "build-against": {"numpy": ">=2", "torch": ["==2.13.*", "==2.14.*"]},
    "variants": {
        "cpu": {"cuda": False, "build-against": {"torch": {"index": "https://a.invalid/cpu"}}},
        "cu129": {"cuda": {"version": "12.9"}, "bazel-flags": ["--copt=-g"], "pythons": ["3.13"]},
    },
}


def test_variants_override_key_by_key_and_lists_multiply_them():
    config = validation.parse(TABLE | {"cuda": {"archs": ["sm_80"]}})
    assert config.labels == ["cpu.torch2.13", "cpu.torch2.14", "cu129.torch2.13", "cu129.torch2.14"]
    cpu, *_, cuda = config.distributions.values()
    assert [(one.name, str(one.range), one.settings.index) for one in cpu.against] == [
        ("numpy", ">=2", ""),
        ("torch", "==2.13.*", "https://a.invalid/cpu"),
    ]
    assert (cpu.cuda, cpu.cxx_runtime) == (None, "system")
    assert (cuda.cuda.version, cuda.cuda.archs) == ("12.9", ("sm_80",))
    assert cuda.options_for(cuda.target_platforms[0]).bazel_flags == ("--copt=-O3", "--copt=-g")
    assert list(map(str, cuda.matrix)) == [f"cp313-{X86_64}+cu129.torch2.14"]


def test_globs_groups_and_exclusions_know_the_labels():
    config = validation.parse(TABLE | {"exclude-builds": ["*+cu129.torch2.13", "cp312-*2.14"]})
    assert len(select(config.matrix, ["*x86_64"])) == 4
    assert len(select(config.matrix, ["*+cpu*"])) == 3
    groups = {one.name.partition("+")[2]: len(one.builds) for one in group_builds(config)}
    assert groups == {"cpu.torch2.13": 2, "cpu.torch2.14": 1, "cu129.torch2.14": 1}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"platforms": ["manylinux_2_17"]}, "cannot share its C.. runtime on manylinux_2_17"),
        ({"cxx-runtime": "static"}, "needs the system's C"),
        ({"default-variant": "cpu"}, "not a variant's whole label"),
        ({"exclude-builds": ["*+cu130*"]}, "matches no build"),
        ({"variants": {"latest": {}}, "build-against": {}}, "cannot be a label"),
        ({"variants": {"cuda-12": {}}}, "cannot be a label"),
        ({"variants": {"gpu": {"cuda": {"archs": ["sm_80"]}}}}, "gpu.cuda.version: missing"),
        ({"build-against": {"torch": ["==2.13.*", "~=2.13"]}}, "several have the label"),
        ({"build-against": {"torhc": ">=2"}}, "not a package that wheelyard knows"),
        ({"build-against": {"numpy": "2"}}, "not a range"),
        ({"build-against": {"numpy": {"index": "https://a:b@c.invalid"}}}, "not a plain URL"),
    ],
)
def test_what_cannot_work_is_refused(change, problem):
    with pytest.raises(ConfigError, match=problem):
        validation.parse(TABLE | change)
