"""Under qemu, a test starts the target's programs in any way, or is not run."""

import pytest

from support import cli
from support.projects import AARCH64, add_rules, write_files, write_tiny
from support.wheels import Compilers

pytestmark = pytest.mark.slow

WAYS = """import os, subprocess
def check(program):
    statuses = [
        subprocess.run([program]).returncode,
        subprocess.run(f"'{program}' && true", shell=True).returncode,
        subprocess.run(["/bin/sh", "-c", '"$0"; exit $?', program], env={}).returncode,
        subprocess.run(["timeout", "60", "env", program], close_fds=False).returncode,
        os.system(f"'{program}'") >> 8,
    ]
    assert statuses == [3] * 5, statuses
    assert subprocess.run(["sh", "-c", "true"], capture_output=True).stderr == b""
"""
RULES = """
cc_binary(name = "program", srcs = ["program.c"])
py_test(name = "shell_test", srcs = ["shell_test.py"], data = [":program"])
sh_test(name = "script_test", srcs = ["script_test.sh"], data = [":program"])
py_test(name = "static_test", srcs = ["static_test.py"], data = [":program", "launcher"])
"""
LAUNCHER = "int execv(char *, char **); int main(int n, char **w) { return execv(w[1], w + 1); }"


def test_a_shell_starts_a_built_program_and_a_static_launcher_is_not_run(workspace, tmp_path):
    files = {
        "program.c": "int main(void) { return 3; }",
        "shell_test.py": WAYS + "check('./program')",
        "script_test.sh": "#!/bin/sh\n./program\n[ $? = 3 ]\n",
        "static_test.py": "import os; assert os.system('./launcher ./program')",
    }
    in_wheel = WAYS + "import tiny; check(tiny.__path__[0] + '/program')"
    settings = {"platforms": [AARCH64], "wheel_test": {"command": ["python", "-c", in_wheel]}}
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext", "tiny/program": "//:program"}
    add_rules(write_tiny(workspace, files, contents=contents, **settings), RULES)
    launcher = Compilers(tmp_path).link("launcher", LAUNCHER, "-static", shared=False)
    write_files(workspace, {"launcher": launcher.read_bytes()})
    for name in ("launcher", "script_test.sh"):
        (workspace / name).chmod(0o755)
    (record,) = cli.run_json("build", "--test", cwd=workspace)["wheels"]
    checks = cli.checks_of(record)
    assert (checks["tests"]["detail"], checks["command"]["status"]) == (
        "3 passed, 1 not run",
        "passed",
    )
