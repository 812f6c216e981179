import platform
import subprocess
import sys

from native import _native

assert _native.rules_version == "{}.{}".format(*sys.version_info)
child = [sys.executable, "-c", "import platform; print(platform.machine())"]
assert subprocess.check_output(child, text=True).strip() == platform.machine()
