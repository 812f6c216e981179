import json
from pathlib import Path

import pytest

from wheelyard.bazel.events import Events, Output
from wheelyard.core.errors import BuildError


def parse(*events, tail=""):
    return Events.parse([*(json.dumps(event) + "\n" for event in events), tail])


def attempt(number, status):
    identity = {"label": "//:t", "attempt": number}
    return {"id": {"testResult": identity}, "testResult": {"status": status}}


def built(label, name, uri):
    files = {"files": [{"name": name, "uri": uri}]}
    completed = {"outputGroup": [{"name": "default", "fileSets": [{"id": label}]}]}
    return (
        {"id": {"namedSet": {"id": label}}, "namedSetOfFiles": files},
        {"id": {"targetCompleted": {"label": label}}, "completed": completed},
    )


def test_the_last_attempt_counts_and_an_incomplete_line_is_ignored():
    events = parse(attempt(2, "PASSED"), attempt(1, "FAILED"), tail='{"id": {"test')
    assert [run.status for run in events.tests] == ["PASSED"]


def test_a_label_gets_the_outputs_of_its_own_repository():
    local = built("//lib:z", "lib/a.so", "file:///out/a%20b")
    external = built("@@zlib~//lib:z", "external/zlib~/lib/z.so", "file:///out/z")
    events = parse(*local, *external)
    assert events.outputs_of("//lib:z") == [Output("a.so", Path("/out/a b"))]
    assert events.outputs_of("@zlib//lib:z") == [Output("z.so", Path("/out/z"))]
    with pytest.raises(BuildError, match="do not say which files"):
        parse(*external).outputs_of("//lib:z")


def test_an_output_that_stayed_in_the_remote_cache_is_an_error():
    with pytest.raises(BuildError, match="did not download"):
        parse(*built("//:a", "a.so", "bytestream://cache/a")).outputs_of("//:a")
