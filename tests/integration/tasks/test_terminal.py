import os
import pty
import subprocess
from contextlib import suppress

from support import cli
from support.projects import BUILD, write_tiny


def test_a_terminal_shows_live_progress_and_the_closing_table(tmp_path):
    module = f"import time; print('[bold]loading', flush=True); time.sleep(1)  # {tmp_path}"
    write_tiny(tmp_path, {"tiny/__init__.py": module}, contents={"tiny": "tiny"})
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    command, shown = [cli.SCRIPTS / "wheelyard", "build"], b""
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=terminal, stderr=terminal) as task:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert task.returncode == 0
    redrawn = [line for line in shown.decode().split("\r") if "[bold]loading" in line]
    assert len(redrawn) > 1
    assert all(f"Test wheel {BUILD}" in line for line in redrawn)
    assert b"glibc needed" in shown
