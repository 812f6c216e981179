"""A virtual environment whose Python runs on the target's own glibc."""

import os
import shlex
import shutil
from pathlib import Path

from wheelyard.core import instruments, process
from wheelyard.core.errors import ToolchainError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.cxx import exec_hook
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package.python_toolchain import DATA_OF_PYTHON

_GPU_VARIABLES = ("CUDA_", "NVIDIA_")
_OLDEST_CPUS = {Arch.AARCH64: "cortex-a53"}


def create(
    folder: Path,
    build: Build,
    tools: LockedTools,
    sysroot: Path | None = None,
    *,
    for_building: bool = False,
) -> Path:
    """Make the environment in `folder`, and return its `python`.

    `for_building`, it can import extensions that are not repaired yet.
    """
    prebuilt, prefix, runner, *_ = map(tools.folder, tools.components.to_run(build))
    sysroot = sysroot or prebuilt
    python, binary = folder / "bin/python", folder / "bin/python-binary"
    site_packages = site_packages_of(python, build)
    site_packages.mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "pyvenv.cfg").write_text(
        f"home = {prefix / 'bin'}\ninclude-system-site-packages = false\n", encoding="utf-8"
    )
    shutil.copy(prefix / f"bin/python{build.python}", binary)
    if build.platform.arch == tools.components.host:
        # Starting it as `ld.so python` crashes on glibc 2.17.
        loader = next((sysroot / "lib64").glob("ld-linux-*"))
        patch: process.Command = [runner / "bin/patchelf", "--set-interpreter", loader, binary]
        process.output_of(patch, ToolchainError, "patchelf cannot prepare the target's Python")
        command = [str(binary)]
    else:
        command = [*_emulator(build, tools, sysroot), str(binary)]

    folders = library_folders(build, tools, sysroot)
    if for_building:
        folders += [
            tools.folder(one) / "lib" for one in tools.components.shared_libraries(build.platform)
        ]
    exports, for_children = "", "os.environ.pop('LD_LIBRARY_PATH', None)"
    for hook in map(tools.folder, tools.components.exec_hook(build.platform)):
        exports = exec_hook.exports(*(shlex.quote(str(one)) for one in (hook, command[0], sysroot)))
    if instrument := instruments.ALL.get(tools.components.config.instrument):
        exports = instrument.exports(for_python=True)
        for_children = "os.environ.pop('LD_PRELOAD', None); "
        for_children += f"os.environ['LD_LIBRARY_PATH'] = {str(_runtime(build, tools))!a}"
    _write_launcher(python, command, prefix, folders, exports)
    for alias in ("python3", f"python{build.python}"):
        python.with_name(alias).symlink_to(python.name)
    # Child Pythons must go through the launcher too, and other children need the host's glibc.
    (site_packages / "_wheelyard.pth").write_text(
        f"import os, sys; sys.executable = {str(python)!a}; {for_children}\n",
        encoding="utf-8",
    )
    return python


def library_folders(build: Build, tools: LockedTools, sysroot: Path) -> list[Path]:
    prefix = tools.folder(tools.components.python(build))
    sanitizers = [_runtime(build, tools)] if tools.components.config.instrument else []
    return [sysroot / "lib64", sysroot / "usr/lib64", prefix / "lib", *sanitizers]


def _runtime(build: Build, tools: LockedTools) -> Path:
    return tools.folder(tools.components.cxx_runtime(build.platform)) / "lib"


def trace(program: Path, build: Build, tools: LockedTools, sysroot: Path) -> str:
    """As `ldd -r` does, with the sysroot's loader. Return what is missing, or ""."""
    folders = library_folders(build, tools, sysroot)
    settings = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1"}
    command: list[str | Path] = [next((sysroot / "lib64").glob("ld-linux-*"))]
    command += ["--library-path", ":".join(map(str, folders)), program]
    if build.platform.arch != tools.components.host:  # qemu's own loader must not see them.
        for_target = ",".join(f"{name}={value}" for name, value in settings.items())
        command, settings = [*_emulator(build, tools, sysroot), "-E", for_target, *command], {}
    done = process.run(command, env=settings)
    output = (done.stdout + done.stderr).decode(errors="replace")
    lines = [" ".join(line.split()) for line in output.splitlines()]
    missing = [line for line in lines if "not found" in line or "undefined symbol" in line]
    if missing or done.returncode == 0:
        return "; ".join(missing[:3]).replace(f" ({program})", "")
    return f"the loader ended with status {done.returncode}: {''.join(lines[-1:])}"


def _emulator(build: Build, tools: LockedTools, sysroot: Path) -> list[str]:
    runner = tools.folder(tools.components.runner(build.platform.arch))
    command = [str(runner / f"bin/qemu-execve-{build.platform.arch}"), "-L", str(sysroot)]
    # Without `cpu`, it has no extension of the architecture, so code that needs one crashes.
    oldest = (
        None
        if tools.components.config.cpu_of(build.platform)
        else _OLDEST_CPUS.get(build.platform.arch)
    )
    return [*command, "-cpu", oldest] if oldest else command


def _write_launcher(
    python: Path, command: list[str], prefix: Path, folders: list[Path], exports: str
) -> None:
    libraries = shlex.quote(":".join(map(str, folders)))
    launcher = "#!/bin/sh\n"
    for name, inner in DATA_OF_PYTHON.items():
        launcher += f'[ "${{{name}+set}}" ] || export {name}={shlex.quote(str(prefix / inner))}\n'
    # pyvenv.cfg is UTF-8, and Bazel starts programs in a Latin-1 locale.
    launcher += f"export LD_LIBRARY_PATH={libraries}\n{exports}"
    launcher += f'exec {shlex.join(command)} -X utf8 "$@"\n'
    python.write_text(launcher, encoding="utf-8")
    python.chmod(0o755)


def site_packages_of(python: Path, build: Build) -> Path:
    return python.parents[1] / f"lib/python{build.python}/site-packages"


def precompile(folder: Path, build: Build, tools: LockedTools) -> None:
    """Compile bytecode with a native Python of the same version, since qemu is slow at it."""
    parts = tools.components
    if build.platform.arch == parts.host:
        return
    for native in parts.config.matrix:
        if (native.python, native.platform.arch) == (build.python, parts.host):
            python = tools.folder(parts.python(native)) / f"bin/python{native.python}"
            if python.exists():
                command = [str(python), "-IB", "-m", "compileall", "-j0", str(folder / "lib")]
                # A file that does not compile fails when it is imported, as it does for users.
                process.run(command)
                return


def variables(python: Path, home: Path) -> dict[str, str]:
    """Inherit almost no variable, so that a result cannot depend on this machine's settings."""
    return {
        **gpu_variables(),
        "PATH": f"{python.parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": str(home),
        "TMPDIR": str(home),
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONFAULTHANDLER": "1",
    }


def gpu_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_GPU_VARIABLES)}
