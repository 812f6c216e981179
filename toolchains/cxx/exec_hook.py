"""Build `exec_hook.c`, with which an emulated test can start the target's programs."""

from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import process
from wheelyard.core.errors import ToolchainError
from wheelyard.core.platforms import Arch, host_arch
from wheelyard.toolchains.component import Component

SOURCE = Path(__file__).with_suffix(".c")
NOT_EMULATED = "wheelyard: not emulated: "
"""The start of a line in a test's warnings file. A program's path follows."""
_LIBRARY = "libwheelyard_exec.so"
_KINDS = ("native", "emulated")


def install(component: Component, inputs: Sequence[Path], folder: Path) -> None:
    """`inputs` are the GCC and the sysroot of this machine, and then those of the target."""
    machine = f"-DTARGET=EM_{component.arch.upper()}"
    archs: tuple[Arch, Arch] = host_arch(), component.arch
    for kind, arch, gcc, sysroot in zip(_KINDS, archs, inputs[::2], inputs[1::2], strict=True):
        (folder / kind).mkdir()
        options = [f"--sysroot={sysroot}", machine]
        output = ["-shared", "-fPIC", "-O1", "-s", "-o", str(folder / kind / _LIBRARY)]
        command = [str(gcc / f"bin/{arch.triple}-gcc"), *options, *output, str(SOURCE), "-ldl"]
        process.output_of(command, ToolchainError, f"cannot compile {SOURCE.name}")


def exports(hook: str, qemu: str, sysroot: str) -> str:
    """Shell lines that turn it on. Each argument is a shell word for an absolute path.

    The loader skips the other architecture's copy. LD_PRELOAD itself cannot hold a space.
    """
    return (
        f"export WHEELYARD_QEMU={qemu} WHEELYARD_SYSROOT={sysroot}\n"
        f"export WHEELYARD_HOOKS={':'.join(f'{hook}/{kind}' for kind in _KINDS)}\n"
        'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$WHEELYARD_HOOKS"\n'
        f'export LD_PRELOAD="${{LD_PRELOAD:+$LD_PRELOAD:}}{_LIBRARY}"\n'
    )
