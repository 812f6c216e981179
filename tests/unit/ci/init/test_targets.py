import tomllib

import pytest

from support.projects import write_files
from wheelyard.ci.init import compose
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets, parse_query_xml

QUERY_OUTPUT = b"""A wrapper's greeting
<?xml version="1.1" encoding="UTF-8" standalone="no"?>
<query version="2">
  <source-file name="//a:in.txt"/>
  <rule class="genrule" name="//a:copy">
    <list name="srcs"><label value="//a:in.txt"/><label value="@b//:c"/></list>
    <boolean name="testonly" value="true"/>
    <rule-input name="//a:in.txt"/>
    <rule-output name="//a:out.py"/>
  </rule>
</query>
"""


def test_query_output_is_parsed_after_a_wrappers_own_text():
    (rule,) = parse_query_xml(QUERY_OUTPUT)
    assert (rule.label, rule.kind) == ("//a:copy", "genrule")
    assert rule.attributes == {"srcs": ["//a:in.txt", "@b//:c"], "testonly": ["true"]}
    assert (rule.inputs, rule.outputs) == (["//a:in.txt"], ["//a:out.py"])
    assert list(parse_query_xml(b"No XML")) == []


@pytest.mark.parametrize(("deps", "abi"), [([], "pure"), (["@other//:library"], None)])
def test_a_wheel_target_with_an_external_dependency_is_not_assumed_pure(tmp_path, deps, abi):
    write_files(tmp_path, {"MODULE.bazel": ""})
    sources, targets = Sources(tmp_path, tmp_path), Targets(is_queried=True)
    targets.add([Rule("//:wheel", "py_wheel", {"deps": deps})])
    draft = compose.draft_config(Detection(sources, ProjectFiles(sources, {}), targets, None))
    assert tomllib.loads(draft.text)["tool"]["wheelyard"].get("abi") == abi
