"""Check a mix of CUDA, GPUs, GCC and platforms against a channel that lacks CUDA 12.1."""

from support.projects import X86_64
from wheelyard.core import validation
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.cuda import limits

GLIBC_2_41 = "manylinux_2_41_x86_64"


def compatibility_error(
    version="12.9", archs=("sm_80",), gcc="14.3", platforms=(X86_64,), libraries=(), **more
):
    table = {"pythons": ["3.12"], "platforms": platforms, "files": {"a": "a"}, "gcc": gcc} | more
    table["cuda"] = {"version": version, "archs": archs, "libraries": libraries}
    table["glibc"] = {GLIBC_2_41: {"source": "glibc.tar", "sha256": "0" * 64}}
    try:
        limits.check(
            validation.parse(table).distributions[""],
            Arch.X86_64,
            lambda version: version != "12.1",
        )
    except ConfigError as error:
        return error
    return None
