import hashlib
import zipfile

import pytest

from support import backend, cli, projects, registry, sboms
from support.projects import REPOSITORY

pytestmark = pytest.mark.slow

PUBLIC = 'package(default_visibility = ["//visibility:public"])\n'
MIT = (REPOSITORY / "LICENSE").read_text(encoding="utf-8")
BUILD = """
genrule(name = "made", outs = ["made.h"], cmd = "$(location @tool) >$@", tools = ["@tool"])
genrule(name = "first", srcs = ["@patched//:a.c"], outs = ["first.c"], cmd = "cp $< $@")
genrule(name = "second", srcs = ["first.c"], outs = ["second.c"], cmd = "cp $< $@")
cc_library(
    name = "inner", srcs = ["inner.c", "second.c", "made.h"], deps = ["@headers", "@archive"]
)
cc_binary(
    name = "real",
    srcs = ["ext.c"],
    data = ["@data"],
    linkshared = True,
    deps = [":inner", "@direct", "//wheelyard:python_headers"],
)
genrule(name = "copy", srcs = [":real"], outs = ["copy.so"], cmd = "cp $< $@")
alias(name = "ext", actual = ":copy.so")
cc_test(name = "ext_test", srcs = ["ext_test.c"], deps = ["@testing"])
"""


def library(name, rule="cc_library", attributes=""):
    source = "int main(void) { return 0; }" if rule == "cc_binary" else f"int {name};"
    return {
        "BUILD": f'{PUBLIC}{rule}(name = "{name}", srcs = ["a.c"], {attributes})',
        "a.c": source,
    }


def write_project(root, folder, url):
    """Returns the hashes of the archives whose code the extension has."""
    modules = {
        "direct": library("direct", attributes='deps = ["@indirect"]') | {"LICENSE": MIT},
        "indirect": library("indirect") | {"COPYING": "Ask first.", "NOTICE.txt": "By us."},
        "headers": {"BUILD": f'{PUBLIC}cc_library(name = "headers", hdrs = ["a.h"])', "a.h": ""},
        "patched": {"BUILD": 'exports_files(["a.c"])', "a.c": "int patched;"},
        "packed": {"BUILD": 'exports_files(["table"])', "table": ""},
        "testing": library("testing"),
        "tool": library("tool", "cc_binary"),
        "data": library("data", "cc_binary"),
    }
    deps = {"direct": 'bazel_dep(name = "indirect", version = "1.2")'}
    hashes = {
        name: registry.add_module(folder, url, name, "1.2", files, deps.get(name, ""))
        for name, files in modules.items()
    }
    nested = {f"archive-3.4/{name}": text for name, text in library("archive").items()}
    hashes["archive"] = registry.write_archive(folder / "archive.tar.gz", nested)
    module = "".join(
        f'bazel_dep(name = "{one}", version = "1.2")\n' for one in modules if one != "indirect"
    )
    module += f"""
http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(
    name = "archive",
    sha256 = "{hashes["archive"]}",
    strip_prefix = "archive-3.4",
    url = "{url}/archive.tar.gz",
)"""
    files = {"MODULE.bazel": module, "BUILD.bazel": BUILD, "inner.c": "int inner;"}
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext", "tiny/table": "@packed//:table"}
    registry.write_bazelrc(projects.write_tiny(root, files, contents=contents), url)
    return {name: hashes[name] for name in hashes.keys() - {"testing", "tool", "data"}}


def test_it_lists_the_modules_that_are_linked_and_no_others(workspace, tmp_path):
    with cli.serving(tmp_path) as url:
        hashes = write_project(workspace, tmp_path, url)
        cli.run("build", "--test", cwd=workspace)
        (wheel,) = workspace.glob("dist/*.whl")
        first = wheel.read_bytes()
        components = sboms.read(wheel)["components"]
        assert set(components) == {*hashes, "gcc", "glibc", "libgcc"}
        assert {name: sboms.sha256_of(components[name]) for name in hashes} == hashes
        assert components["indirect"]["purl"] == "pkg:generic/indirect@1.2"
        assert components["libgcc"]["cpe"].startswith("cpe:2.3:a:gnu:gcc:14.")
        assert (components["archive"]["version"], components["direct"]["version"]) == ("3.4", "1.2")
        assert components["direct"]["licenses"] == [{"expression": "MIT"}]
        assert components["indirect"]["licenses"][0]["license"]["name"].endswith("indirect/COPYING")
        texts = sboms.licenses(wheel)
        assert (texts["direct/LICENSE"], texts["indirect/NOTICE.txt"]) == (MIT, "By us.")

        # A registry in a folder leaves nothing in MODULE.bazel.lock.
        (workspace / "MODULE.bazel.lock").unlink()
        registry.write_bazelrc(workspace, tmp_path.as_uri())
        cli.run("build", cwd=workspace)
        assert wheel.read_bytes() == first

        registry.write_bazelrc(workspace, url)
        (workspace / "MODULE.bazel.lock").unlink(missing_ok=True)
        native = backend.call("build_wheel", workspace, tmp_path / "out", {"native": "true"})
        assert sboms.sha256_of(sboms.read(native)["components"]["direct"]) == hashes["direct"]
        assert not (workspace / "MODULE.bazel.lock").exists()


@pytest.mark.parametrize(("runtime", "role"), [("bundled", "bundled"), ("static", "static")])
def test_each_runtime_in_the_wheel_is_listed_and_brings_its_licence(workspace, runtime, role):
    source = """#include <omp.h>
#include <string>
extern "C" int threads() { return std::stoi(std::to_string(omp_get_max_threads())); }"""
    root = projects.write_tiny(workspace, {"more.cc": source}, **{"cxx-runtime": runtime})
    flags = '["ext.c", "more.cc"], linkopts = ["-fopenmp"]'
    projects.edit(root / "BUILD.bazel", '["ext.c"]', flags)
    cli.run("build", cwd=root)
    (wheel,) = root.glob("dist/*.whl")
    components = sboms.read(wheel)["components"]
    assert set(components) == {"gcc", "glibc", "libgcc", "libgomp", "libstdc++"}
    assert components["libstdc++"]["properties"][0]["value"] == role
    lock = (root / "wheelyard.lock").read_text()
    assert all(sboms.sha256_of(one) in lock for one in components.values())
    with zipfile.ZipFile(wheel) as archive:
        bundled = {
            n: hashlib.sha256(archive.read(n)).hexdigest()
            for n in archive.namelist()
            if ".libs/" in n
        }
    files = (file for one in components.values() for file in one.get("components", ()))
    assert {file["name"]: sboms.sha256_of(file) for file in files} == bundled
    texts = sboms.licenses(wheel)
    assert "Version 3, 29 June 2007" in texts["gcc/COPYING3"]
    assert "RUNTIME LIBRARY EXCEPTION" in texts["gcc/RUNTIME.LIBRARY.EXCEPTION"]


def test_a_commands_modules_are_listed_with_no_more_config(workspace):
    root = projects.copy_sample("by_command", workspace)
    projects.update_config(root, pythons=["3.12"], platforms=[projects.X86_64], **{"try": {}})
    files = {
        "MODULE.bazel": 'bazel_dep(name = "gear")\n'
        'local_path_override(module_name = "gear", path = "gear")',
        "gear/MODULE.bazel": 'module(name = "gear", version = "2.0")',
        "gear/BUILD": 'cc_library(name="gear", hdrs=["g.h"], visibility=["//visibility:public"])',
        "gear/g.h": "",
        "gear/LICENSE": "Free",
    }
    projects.write_files(root, files)
    projects.edit(
        root / "BUILD.bazel",
        '"//wheelyard:python_headers"',
        '"//wheelyard:python_headers", "@gear"',
    )
    cli.run("build", cwd=root)
    (wheel,) = root.glob("dist/*.whl")
    assert sboms.read(wheel)["components"]["gear"]["version"] == "2.0"
    assert sboms.licenses(wheel)["gear/LICENSE"] == "Free"
