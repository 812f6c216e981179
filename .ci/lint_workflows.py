"""Runs actionlint, with shellcheck, and zizmor on our workflows and on those that `init` writes."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from wheelyard.ci.init import workflows
from wheelyard.core import console, files
from wheelyard.core.platforms import host_arch
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.sources import conda

_PACKAGES = ("actionlint 1.7.12.*", "shellcheck 0.*")
_SOURCE = "acme/wheelyard@" + "0123456789" * 4
_OUR_OWN = re.compile(r"(?<=uses: )(?:\$|acme/wheelyard)(/[^@\s]+)\S*")


def _install_linters(folder: Path) -> None:
    component = Component("workflow-linters", "", host_arch(), _PACKAGES)
    with console.step("Install actionlint and shellcheck") as step:
        conda.install(component, conda.solve(component), folder, step)


def main() -> int:
    store = files.cache_folder() / "workflow-linters" / files.digest(_PACKAGES)[:20]
    linters = files.make_once(store, _install_linters) / "bin"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / ".git").mkdir()  # By this, actionlint finds the root.
        shutil.copytree(Path(__file__).parents[1] / ".github", root / ".github")
        for name, text in workflows.callers("some/project", _SOURCE, {}).items():
            (root / name).write_text(text, encoding="utf-8")
        zizmor = Path(sysconfig.get_path("scripts"), "zizmor")
        options = ["--offline", "--strict-collection", "--quiet"]
        audited = subprocess.run([zizmor, *options, ".github"], cwd=root, check=False)
        # actionlint does not know `$/`, and compares inputs only with a callee that is named `./`.
        for path in root.glob(".github/workflows/*"):
            text = path.read_text(encoding="utf-8")
            path.write_text(_OUR_OWN.sub(r".\1", text), encoding="utf-8")
        # Without a shellcheck that runs, actionlint would pass over the scripts in silence.
        subprocess.run([linters / "shellcheck", "--version"], capture_output=True, check=True)
        actionlint = [linters / "actionlint", f"-shellcheck={linters / 'shellcheck'}", "-pyflakes="]
        linted = subprocess.run(actionlint, cwd=root, check=False)
    return audited.returncode or linted.returncode


if __name__ == "__main__":
    sys.exit(main())
