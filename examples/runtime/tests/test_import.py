import subprocess
import sys

import yardrt
from yardrt import _core


def test_the_extension_was_compiled_for_this_python():
    assert sys.hexversion >> 16 == _core.COMPILED_FOR_PYTHON >> 16


def test_the_installed_command_imports_the_package():
    printed = subprocess.run(["yardrt-devices"], check=True, capture_output=True, text=True).stdout
    assert printed.split() == (["cpu", "cuda"] if yardrt.cuda_available() else ["cpu"])
