"""Wheel tests on the real target Pythons. These wheels are pure Python, so Bazel need not run."""

import json
import platform

import pytest

from support import cli
from support.projects import AARCH64, BUILD, X86_64, write_files, write_tiny

CHECK = {"command": ["python", "check.py"], "sources": ["check.py"]}


def write_pure(root, check="", *, module="", wheel_test=CHECK, **settings):
    # The path makes each test's wheel its own, so that none finds another's result cached.
    files = {"tiny/__init__.py": f"# {root}\n{module}", "check.py": check}
    return write_tiny(
        root, files, contents={"tiny": "tiny"}, wheel_test=wheel_test, tests=[], **settings
    )


def build(root, *words):
    (record,) = cli.run_json("build", *words, cwd=root)["wheels"]
    return cli.checks_of(record)


@pytest.mark.parametrize("target", [X86_64, AARCH64])
def test_a_wheel_test_and_its_child_pythons_load_glibc_2_17(tmp_path, cache, target):
    check = """
import ctypes, json, platform, subprocess, sys
libc = ctypes.CDLL("libc.so.6")
libc.gnu_get_libc_version.restype = ctypes.c_char_p
mapped = {line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "/libc-" in line}
version = libc.gnu_get_libc_version().decode()
print("SEEN", json.dumps([version, hasattr(libc, "getrandom"), platform.machine(), *mapped]))
if len(sys.argv) == 1:
    subprocess.run([sys.executable, __file__, "child"], check=True)
"""
    build(write_pure(tmp_path, check, platforms=[target]))
    log = (tmp_path / f"wheelyard-artifacts/cp312-{target}/try.log").read_text().splitlines()
    parent, child = (json.loads(line[5:]) for line in log if line.startswith("SEEN "))
    assert parent == child
    version, has_function_of_2_25, machine, libc = parent
    assert (version, has_function_of_2_25) == ("2.17", False)
    assert version != platform.libc_ver()[1]
    assert target.endswith(machine)
    assert libc.startswith(f"{cache}/toolchains/sysroot-")


def test_dependencies_are_installed_for_the_target(tmp_path):
    metadata = {"dependencies": ["markupsafe<3.1; platform_machine == 'aarch64'"]}
    write_pure(tmp_path, "import markupsafe._speedups", platforms=[AARCH64], metadata=metadata)
    assert build(tmp_path)["command"]["status"] == "passed"


@pytest.mark.parametrize("module", ["import forgotten", "import pytest"])
def test_neither_the_source_tree_nor_our_packages_hide_a_missing_module(tmp_path, module):
    write_files(write_pure(tmp_path, module=module), {"forgotten.py": ""})
    error = cli.error_of("release", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert "failed the import check" in error
    assert "ModuleNotFoundError" in error
    assert f"{BUILD}/try.log" in error
    assert [path.parent.name for path in tmp_path.rglob("*.whl")] == ["failed"]


def test_the_tests_packages_do_not_hide_an_undeclared_dependency(tmp_path):
    write_pure(tmp_path, module="import six", wheel_test=CHECK | {"requires": ["six"]})
    assert "No module named 'six'" in cli.error_of("build", cwd=tmp_path)


def test_a_failed_run_leaves_no_earlier_wheel_to_publish(tmp_path):
    build(write_pure(tmp_path))
    write_pure(tmp_path, "raise SystemExit(1)")
    cli.run("release", cwd=tmp_path, status=1)
    assert "holds no wheel" in cli.run("publish", "dist", "--to=x", cwd=tmp_path, status=2).stderr


def test_an_import_that_exits_quietly_fails(tmp_path):
    write_pure(tmp_path, module="raise SystemExit")
    assert "failed the import check" in cli.error_of("build", cwd=tmp_path)


def test_a_failed_command_is_shown_and_never_cached(tmp_path):
    # The flag is outside the project, so the cache's key is the same in every run.
    flag = tmp_path / "broken"
    check = f"import os; assert not os.path.exists({str(flag)!r}), 'sums are off'"
    root = write_pure(tmp_path / "project", check)
    flag.touch()
    assert "AssertionError: sums are off" in cli.error_of("build", cwd=root)
    flag.unlink()
    command = build(root)["command"]
    assert (command["status"], command["cached"]) == ("passed", False)
    flag.touch()
    assert build(root)["command"]["cached"]
    cli.run("try", "dist", cwd=root, status=1)  # This failure removes the cached pass.
    assert "sums are off" in cli.error_of("build", cwd=root)


def test_a_package_that_the_command_lacks_is_explained(tmp_path):
    assert "try.requires" in cli.error_of("build", cwd=write_pure(tmp_path, "import pytest"))


def test_a_command_that_does_not_exist_is_explained(tmp_path):
    write_pure(tmp_path, wheel_test={"command": ["absent"]})
    assert "try.requires" in cli.error_of("build", cwd=tmp_path, status=2)


def test_what_did_not_run_is_not_called_passed(tmp_path):
    assert build(write_pure(tmp_path, wheel_test=None))["command"]["status"] == "not run"
    wheel_test = {
        "command": ["pytest", "check.py"],
        "sources": ["check.py"],
        "requires": ["pytest"],
    }
    checks = build(
        write_pure(tmp_path, "import pytest\ndef test(): pytest.skip()", wheel_test=wheel_test)
    )
    assert (checks["command"]["status"], checks["command"]["cases_not_run"]) == ("not run", 1)
    assert checks["tests"]["status"] == "not run"


def test_a_result_is_reused_only_while_wheel_tests_and_dependencies_are_the_same(tmp_path):
    changes = [
        {},
        {"check": "pass"},
        {"module": "pass"},
        {"wheel_test": CHECK | {"requires": ["six==1.16.0"]}},
        {"wheel_test": CHECK | {"command": ["python", "-O", "check.py"]}},
    ]
    for change in changes:
        assert not build(write_pure(tmp_path, **change))["command"]["cached"]
    assert "command (cached)" in cli.run("build", cwd=tmp_path).stdout


def test_try_runs_again_and_its_failure_blocks_publishing(tmp_path):
    build(write_pure(tmp_path))
    (record,) = cli.run_json("try", "dist", cwd=tmp_path)["wheels"]
    assert not cli.checks_of(record)["command"]["cached"]
    (tmp_path / "check.py").write_text("raise SystemExit(3)")
    assert "exit status 3" in cli.error_of("try", "dist", cwd=tmp_path)
    assert "failed the command check" in cli.error_of("publish", "dist", "--to=out", cwd=tmp_path)


def test_every_module_is_imported_but_for_the_skipped_ones(tmp_path):
    broken = {"tiny/rare/deep.py": "import absent", "tiny/__main__.py": "raise SystemExit(1)"}
    write_files(write_pure(tmp_path), broken)
    error = cli.error_of("build", cwd=tmp_path)
    assert "tiny.rare.deep: ModuleNotFoundError: No module named 'absent'" in error
    assert "declare its package as a dependency" in error
    assert "try.skip-imports" in error
    write_pure(tmp_path, wheel_test={"skip-imports": ["tiny.rare", "tiny.gone"]})
    (warning,) = build(tmp_path)["import"]["warnings"]
    assert warning.startswith('"tiny.gone"')


def test_the_markers_of_test_requirements_are_read_for_the_target(tmp_path):
    requires = ["six; platform_machine == 'aarch64'", "idna; platform_machine == 'x86_64'"]
    check = "import importlib.util, six; assert not importlib.util.find_spec('idna')"
    write_pure(tmp_path, check, platforms=[AARCH64], wheel_test=CHECK | {"requires": requires})
    assert build(tmp_path)["command"]["status"] == "passed"


def test_an_older_python_that_no_test_ran_on_gets_a_warning(tmp_path):
    write_pure(tmp_path, abi="pure", metadata={"requires-python": ">=3.11"})
    (warning,) = build(tmp_path)["import"]["warnings"]
    assert "installs on Python 3.11, and was tested only from 3.12 on" in warning
