"""The header by which the compilers record, in each object, the CPU features that it may use.

The record is a line of the .comment section: `cpu FILE: avx avx2`. A baseline object has none.
"""

from wheelyard.core import cpus
from wheelyard.core.platforms import Arch

HEADER = "include/stdc-predef.h"
"""GCC includes a file of this name first in every compile, and so does each header of glibc."""
NATIVE_MACRO = "WHEELYARD_NATIVE_CPU"

_ARM_MACROS = {
    "crc": "CRC32",
    "lse": "ATOMICS",
    "rdma": "QRDMX",
    "jscvt": "JCVT",
    "fcma": "COMPLEX",
    "frintts": "FRINT",
    "fp16": "FP16_VECTOR_ARITHMETIC",
    "fp16fml": "FP16_FML",
    "i8mm": "MATMUL_INT8",
}
_START = """#if __has_include_next(<stdc-predef.h>)
#include_next <stdc-predef.h>
#endif
#if !defined(WHEELYARD_CPU_SEEN) && !defined(__CUDA_ARCH__) && !defined(__ASSEMBLER__)
#define WHEELYARD_CPU_SEEN
"""


def render() -> str:
    features = [("native", NATIVE_MACRO)]
    features += [(one, _macro(arch, one)) for arch in Arch for one in cpus.all_features(arch)]
    text = _START
    for number, (feature, macro) in enumerate(features):
        name = f"WHEELYARD_CPU_{number}"
        text += f'#ifdef {macro}\n#define {name} " {feature}"\n#else\n#define {name}\n#endif\n'
    names = " ".join(f"WHEELYARD_CPU_{number}" for number in range(len(features)))
    text += f"#if {' || '.join(f'defined({macro})' for _, macro in features)}\n"
    text += f"#define WHEELYARD_CPU {names}\n"
    return (
        text + '__asm__(".ident \\"cpu " __BASE_FILE__ ":" WHEELYARD_CPU "\\"");\n#endif\n#endif\n'
    )


def _macro(arch: Arch, feature: str) -> str:
    name = feature.upper().replace(".", "_").replace("-", "_")
    return (
        f"__{name}__" if arch == Arch.X86_64 else f"__ARM_FEATURE_{_ARM_MACROS.get(feature, name)}"
    )
