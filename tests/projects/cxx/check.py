"""The wheel test: `check.py OPENMP_THREADS [MODULE...]` runs every case in each extension."""

import faulthandler
import importlib
import subprocess
import sys

faulthandler.dump_traceback_later(40, exit=True)  # A lost wake-up would hang.
threads, *names = sys.argv[1:]
EXPECTED = {
    "exception": "from the library",
    "pthread_exit": "destructor ran",
    "pthread_cancel": "destructor ran",
    "error_code": "true",
    "exception state": "1 true",
    "terminate handler": "true",
    "latch": "woken",
    "streams": "-1234.5-",
    "atomic": "40000",
    "openmp": f"500500 on {threads}",
}
DAEMON = """
import importlib, sys, threading, time
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.3)
sys.modules["slow"] = Slow()
threading.Thread(target=importlib.import_module(sys.argv[1]).spin, daemon=True).start()
time.sleep(0.1)
"""

for name in names or ("cxx.first", "cxx.second"):
    module = importlib.import_module(name)
    seen = {case: module.run(case) for case in EXPECTED}
    assert seen == EXPECTED, (name, seen)
    done = subprocess.run([sys.executable, "-c", DAEMON, name], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"unwound"), done
