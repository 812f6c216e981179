"""Run real Bazel on a project with one C file."""

import gzip
import json
import signal
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

from support import cli
from support.caches import scratch_cache
from support.projects import (
    AARCH64,
    BUILD,
    CUDA,
    X86_64,
    add_kernel,
    add_rules,
    edit,
    write_files,
    write_tiny,
)

pytestmark = pytest.mark.slow


def only_wheel(workspace):
    (path,) = workspace.glob("dist/*.whl")
    return zipfile.ZipFile(path)


def expecting(answer):
    return {"command": ["python", "-c", f"import tiny; assert tiny.answer == {answer}"]}


def test_a_build_keeps_its_log_and_profile_and_no_secret(workspace):
    write_tiny(workspace)
    words = ("build", "--", "--remote_header=key=hunter2")
    done = cli.run(*words, cwd=workspace / "tiny", env={"DEPLOY_TOKEN": "hunter2"})
    logs = workspace / "wheelyard-artifacts" / BUILD
    profile = gzip.decompress((logs / "profile.json.gz").read_bytes())
    assert json.loads(profile)["traceEvents"]
    assert "Build completed successfully" in (logs / "bazel.log").read_text()
    kept = [path.read_bytes() for path in logs.parent.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in [*kept, profile, done.stderr.encode()])


def test_the_users_bazelrc_applies_and_overrides_the_defaults(workspace):
    bazelrc = "build --copt=-DANSWER=7\r\nbuild --compilation_mode=dbg\r\n"
    write_tiny(workspace, {".bazelrc": bazelrc}, wheel_test=expecting(7))
    cli.run("build", cwd=workspace)
    assert b".debug_info" not in only_wheel(workspace).read("tiny/_ext.so")
    debug = workspace / "wheelyard-artifacts" / BUILD / "debug/tiny/_ext.so.debug"
    assert b"ext.c" in debug.read_bytes()
    edit(workspace / "pyproject.toml", "[tool.wheelyard]", "[tool.wheelyard]\nstrip = false")
    cli.run("build", cwd=workspace)
    assert b"definition\0" in only_wheel(workspace).read("tiny/_ext.so")


def test_a_bazelrc_with_a_byte_order_mark_is_refused(workspace):
    write_tiny(workspace, {".bazelrc": "\ufeffbuild --copt=-DANSWER=7\n"})
    assert "byte-order mark" in cli.error_of("build", cwd=workspace, status=2)


def test_arguments_after_the_dashes_reach_bazel_unchanged(workspace):
    write_tiny(workspace, wheel_test=expecting(3))
    cli.run("build", "--", "--copt=-DANSWER=(1 + 2)", cwd=workspace)
    assert "--nonsense" in cli.error_of("build", "--", "--nonsense", cwd=workspace, status=2)


def test_outputs_keep_their_names_below_the_package(workspace):
    rules = """
genrule(name = "é", outs = ["data/ü.txt", "b c.txt"],
        cmd = "cd $(RULEDIR); touch data/ü.txt b\\\\ c.txt")
alias(name = "alias", actual = "//:ext")
"""
    contents = {"tiny": "tiny", "tiny/_ext.so": "//data:alias", "tiny/made/": "//data:é"}
    write_tiny(workspace, {"data/BUILD": rules}, contents=contents)
    edit(
        workspace / "BUILD.bazel", "linkshared", 'visibility = ["//visibility:public"], linkshared'
    )
    cli.run("build", cwd=workspace)
    names = set(only_wheel(workspace).namelist())
    assert {"tiny/_ext.so", "tiny/made/data/ü.txt", "tiny/made/b c.txt"} <= names


def test_a_project_in_a_subfolder_packs_a_directory_of_its_own_package(workspace):
    rule = """def _impl(ctx):
    made = ctx.actions.declare_directory("made")
    ctx.actions.run_shell(outputs = [made], command = "touch " + made.path + "/only.py")
    return [DefaultInfo(files = depset([made]))]
directory = rule(implementation = _impl)
"""
    files = {
        "rule.bzl": rule,
        "BUILD.bazel": 'load(":rule.bzl", "directory")\ndirectory(name = "d")',
    }
    root = write_tiny(workspace / "python", files, contents={"tiny": ":d"})
    (root / "MODULE.bazel").rename(workspace / "MODULE.bazel")
    cli.run("build", cwd=root)
    assert "tiny/only.py" in only_wheel(root).namelist()


def test_a_failed_compile_shows_its_error_and_the_log(workspace):
    write_tiny(workspace, {"ext.c": "int broken = missing;\n"})
    error = cli.error_of("release", cwd=workspace)
    assert "ext.c:1:14: error: 'missing' undeclared" in error
    assert str(workspace / "wheelyard-artifacts" / BUILD / "bazel.log") in error
    assert not (workspace / "dist").exists()


def test_a_label_that_does_not_exist_is_named(workspace):
    write_tiny(workspace, contents={"tiny/_ext.so": "//:ex"})
    assert "no such target '//:ex'" in cli.error_of("build", cwd=workspace)


def test_a_test_that_fails_on_one_platform_stops_the_release(workspace):
    source = """#include <stdio.h>
int main(void) {
#ifdef __aarch64__
  puts("::error::wrong on Arm");
  return 1;
#endif
}"""
    write_tiny(workspace, {"ext_test.c": source}, platforms=[X86_64, AARCH64])
    error = cli.error_of("release", cwd=workspace)
    assert f"//:ext_test failed on {AARCH64}" in error
    assert "\n: :error::wrong on Arm" in error
    assert "wrong on Arm" in next(workspace.glob("*/*/failed-test-0.log")).read_text()
    suites = ElementTree.parse(workspace / "wheelyard-artifacts/junit.xml").getroot()
    failures = {suite.get("name"): suite.get("failures") for suite in suites}
    assert failures == {f"{X86_64} //:ext_test": "0", f"{AARCH64} //:ext_test": "1"}
    assert not (workspace / "releases/index.html").exists()


def test_a_project_without_tests_is_reported_as_not_run(workspace):
    write_tiny(workspace, {"BUILD.bazel": 'filegroup(name = "nothing")'})
    assert cli.run_json("test", cwd=workspace)[X86_64]["status"] == "not run"
    write_tiny(workspace, tests=["//:ext"])
    assert "tests: matches no test" in cli.error_of("test", cwd=workspace, status=2)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_bazel_and_leaves_nothing_half_made(workspace, number):
    write_tiny(workspace, contents={"tiny/slow": "//:slow"})
    seconds = f"600.{number:d}"
    add_rules(workspace, f'genrule(name = "slow", outs = ["never"], cmd = "sleep {seconds}")')
    with subprocess.Popen(
        [cli.SCRIPTS / "wheelyard", "release"],
        cwd=workspace,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job ignores SIGINT, and its children inherit that.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as release:
        try:
            cli.wait_until(lambda: cli.is_running("sleep", seconds))
            assert "already at work" in cli.run("build", cwd=workspace, status=2).stderr
        finally:
            release.send_signal(number)
        assert release.communicate(timeout=60)[1].endswith("Interrupted.\n")
    assert release.returncode == 130
    cli.wait_until(lambda: not cli.is_running("sleep", seconds))
    assert not (workspace / "dist").exists()
    kept = {path.name for path in workspace.glob("releases/**/*") if path.is_file()}
    assert kept <= {".gitignore", "lock"}


def test_a_cuda_header_is_a_dependency_and_python_is_not(workspace):
    add_kernel(write_tiny(workspace, cuda=CUDA, pythons=["3.12", "3.13"], wheel_test=expecting(5)))

    def build(python):
        words = ("build", f"--only={python}-*", "--", "--subcommands", "--disk_cache=")
        return cli.run(*words, cwd=workspace).stderr

    assert "Compiling CUDA kernel.cu" in build("cp312")
    second_python = build("cp313")
    assert "Compiling ext.c" in second_python
    assert "kernel.cu'" not in second_python
    write_files(workspace, {"scale.cuh": "constexpr int kScale = 6;\n"})
    assert "AssertionError" in cli.error_of("build", "--only=cp313-*", cwd=workspace)


def test_a_missing_gpu_architecture_fails_the_audit(workspace):
    write_tiny(workspace, cuda=CUDA)
    assert "lacks sm_80, PTX for sm_80; it has no GPU code" in cli.error_of("build", cwd=workspace)


def test_actions_declare_the_toolchain_and_name_no_path_of_the_machine(workspace, tmp_path):
    write_tiny(workspace, {"ext_test.c": "int main(void) { return 0; } // Not yet cached.\n"})
    cli.run("test", "--", f"--execution_log_json_file={tmp_path / 'log'}", cwd=workspace)
    actions = json.loads("[" + (tmp_path / "log").read_text().replace("\n}{", "},{") + "]")
    compiling = next(action for action in actions if action["mnemonic"] == "CppCompile")
    inputs = [file["path"] for file in compiling["inputs"]]
    assert compiling["commandArgs"][0] in inputs
    assert any(path.endswith("usr/include/stdio.h") for path in inputs)
    assert not any(
        "/" in (word[:1], word.partition("=")[2][:1]) for word in compiling["commandArgs"]
    )


def test_a_cross_build_fetches_the_hosts_compiler_for_its_own_tools(workspace):
    generator = '#include <stdio.h>\nint main(void) { puts("MADE = 1"); }\n'
    contents = {"tiny/made.py": "//:made"}
    write_tiny(workspace, {"generate.c": generator}, platforms=[AARCH64], contents=contents)
    add_rules(
        workspace,
        """cc_binary(name = "generate", srcs = ["generate.c"])
genrule(name = "made", outs = ["made.py"], tools = [":generate"],
        cmd = "$(location :generate) > $@")
""",
    )
    with scratch_cache() as cache:
        cli.run("build", cwd=workspace, env={"WHEELYARD_CACHE": str(cache)})
    assert only_wheel(workspace).read("tiny/made.py") == b"MADE = 1\n"


def test_common_first_mistakes_get_advice(workspace):
    contents = {"tiny": "tiny", "tiny/_ext": "//:ext"}
    write_tiny(workspace, {"tiny/__init__.py": ""}, contents=contents)
    error = cli.error_of("build", cwd=workspace)
    assert "tiny/_ext has a name that Python 3.12 does not look for" in error
    assert "Name it _ext.so" in error
    edit(workspace / "BUILD.bazel", '"//wheelyard:python_headers"', "")
    assert 'Add "//wheelyard:python_headers"' in cli.error_of("build", cwd=workspace)
