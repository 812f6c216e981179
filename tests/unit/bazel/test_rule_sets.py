from support.projects import write_files
from wheelyard.bazel import rule_sets
from wheelyard.bazel.launcher import Launcher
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
