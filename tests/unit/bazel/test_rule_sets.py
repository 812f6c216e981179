import pytest

from support.projects import write_files
from wheelyard.bazel import rule_sets
from wheelyard.bazel.launcher import Launcher
from wheelyard.core.config import Config
from wheelyard.toolchains.package.rule_sets import Target


def test_a_rule_set_is_tried_by_its_apparent_name_then_by_canonical_names_until_found(tmp_path):
    write_files(tmp_path, {"MODULE.bazel": 'bazel_dep(name = "rules_cuda", repo_name = "gpu")'})
    tried, canonical = [], "@@rules_cuda~//cuda:archs"

    def existing(labels):
        tried.extend(labels)
        return [label for label in labels if label == canonical]

    launcher = Launcher(tmp_path, "7.7.1", {}, [])
    found = rule_sets.find([Target.CUDA_ARCHS], tmp_path, launcher, existing)
    assert found == {Target.CUDA_ARCHS: canonical}
    assert tried == ["@gpu//cuda:archs", canonical]


@pytest.mark.parametrize(
    ("python", "api"), [("3.12", "cp312"), ("3.14", "cp314"), ("3.15", "cp314")]
)
def test_nanobind_gets_the_newest_limited_api_that_it_has(python, api):
    config = Config(pythons=(python,), platforms=("manylinux2014",), abi="abi3").distributions[""]
    found = dict.fromkeys((Target.NANOBIND_CP313, Target.NANOBIND_CP314), "")
    found |= {Target.NANOBIND_LIMITED_API: "api", Target.PYTHON_FREE_THREADED: "free"}
    assert f"--api={api}" in rule_sets.python_version_flags(config, found, config.matrix[0])
