"""CPU baselines: their features, the flags that set them, and the one that some code needs.

Features have the names of GCC's options.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from wheelyard.core.platforms import Arch

LEVELS = {
    Arch.X86_64: {
        "x86-64": "",
        "x86-64-v2": "sse3 ssse3 sse4.1 sse4.2 popcnt",
        "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe",
        "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
    },
    Arch.AARCH64: {
        "armv8-a": "",
        "armv8.1-a": "crc lse rdma",
        "armv8.2-a": "v8.2",
        "armv8.3-a": "jscvt fcma rcpc",
        "armv8.4-a": "dotprod",
        "armv8.5-a": "frintts",
        "armv9-a": "fp16 fp16fml sve sve2",
        "armv9.1-a": "bf16 i8mm",
    },
}
"""What each level adds to the one before it."""
OPTIONAL = {
    Arch.X86_64: "aes pclmul sha gfni vaes vpclmulqdq adx avxvnni avx512vnni avx512bf16 avx512fp16 "
    "avx512ifma avx512vbmi avx512vbmi2 avx512bitalg avx512vpopcntdq amx-tile sse4a fma4 xop",
    Arch.AARCH64: "aes sha2 sha3 sm4 sme",
}
"""The features of no level."""

# What the compilers turn on with a feature, and what a few more names stand for.
_IMPLIED = {
    "ssse3": "sse3",
    "sse4.1": "ssse3",
    "sse4.2": "sse4.1 popcnt",
    "sse4": "sse4.2",
    "avx": "sse4.2",
    **dict.fromkeys(("avx2", "f16c", "fma"), "avx"),
    "avx512f": "avx2 fma f16c",
    "sve": "fp16 fcma",
    "sve2": "sve",
    "fp16fml": "fp16",
    "sha3": "sha2",
    "crypto": "aes sha2",
    "armv8.6-a": "armv8.5-a bf16 i8mm",
}
# A level for each processor that -march or -mcpu may name. The first match counts.
_PROCESSORS = {
    Arch.X86_64: {
        r"x86-64|k8|opteron|athlon.*|generic": "x86-64",
        r"nocona|core2|corei7|nehalem|westmere|atom|bonnell|slm|.*mont.*|btver1": "x86-64-v2",
        r"sandybridge|ivybridge|corei7-avx|core-avx-i|btver2|bdver[123]": "x86-64-v2+avx",
        r".*avx512|(c\w+|ice|tiger|rocket)lake.*|.*rapids.*|znver[4-9]": "x86-64-v4",
        r".*": "x86-64-v3",
    },
    Arch.AARCH64: {
        r"generic|cortex-a(3[45]|5[37]|7[23])|thunderx": "armv8-a",
        r"armv8\.[6-9]-a|apple-m[2-9]": "armv8.6-a",
        r"neoverse-v1": "armv8.4-a+sve+bf16+i8mm",
        r"armv9.*|neoverse-[nv][2-9]|grace": "armv9.1-a",
        r".*": "armv8.2-a+dotprod+fp16+rcpc",
    },
}
_FLAG = re.compile(r"(?:^|[\s,@=])-m(?:(?:arch|cpu)=([\w.+-]+)|([\w.-]+)(?=[\s,]|$))")
_NATIVE = re.compile(r"-m(arch|cpu)=native")


@dataclass(frozen=True)
class Cpu:
    """The oldest CPU that a wheel runs on, such as x86-64-v3 or armv8.2-a+dotprod."""

    arch: Arch
    level: str
    extensions: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "+".join((self.level, *self.extensions))

    @property
    def features(self) -> set[str]:
        return _expand(self.arch, (self.level, *self.extensions))

    @property
    def compiler_flags(self) -> list[str]:
        if self.arch == Arch.X86_64:
            return [f"-march={self.level}", *(f"-m{one}" for one in self.extensions)]
        return [f"-march={self}"]

    @property
    def linker_flags(self) -> list[str]:
        """GNU ld then writes a note, by which glibc 2.33 and later refuse an older CPU."""
        return [f"-Wl,-z,{self.level}"] if self.level.startswith("x86-64-v") else []


def all_features(arch: Arch) -> list[str]:
    return " ".join([*LEVELS[arch].values(), OPTIONAL[arch]]).split()


def parse(text: str) -> Cpu | None:
    level, *extensions = text.lower().replace("x86_64", "x86-64").split("+")
    if level.startswith("x86-64"):
        level = level.replace("_", "-")
    for arch, levels in LEVELS.items():
        is_level = level in levels or (level, arch) == ("armv8.6-a", Arch.AARCH64)
        if is_level and all(_expand(arch, [one]) and one not in levels for one in extensions):
            return Cpu(arch, level, tuple(extensions))
    return None


def features_of(text: str | None) -> set[str]:
    """Those of a stored `cpu`. A name from a later wheelyard stands for itself."""
    cpu = parse(text) if text else None
    return cpu.features if cpu else set(filter(None, [text]))


def lacking(needed: Collection[str], cpu: Cpu | None) -> set[str]:
    provided = cpu.features if cpu else set()
    if "avx2" in provided:  # Every -march of that age turns these on, as every such CPU has them.
        provided |= {"aes", "pclmul"}
    return set(needed) - provided


def oldest_with(arch: Arch, features: Collection[str]) -> Cpu:
    """On x86_64 the level that has them. Arm's levels promise much more, so it adds extensions."""
    levels = [Cpu(arch, level) for level in LEVELS[arch]]
    if arch == Arch.X86_64:
        levelled = levels[-1].features & set(features)
        chosen = next(one for one in levels if levelled <= one.features)
        if levelled - levels[1].features == {"avx"}:
            chosen = Cpu(arch, levels[1].level, ("avx",))
    else:
        chosen = [one for one in levels if one.features <= set(features)][-1]
    rest = lacking(features, chosen)
    implied = {more for one in rest for more in _expand(arch, [one]) - {one}}
    return Cpu(arch, chosen.level, (*chosen.extensions, *sorted(rest - implied)))


def is_native(flags: str) -> bool:
    return bool(_NATIVE.search(flags))


def needed_by(arch: Arch, flags: Iterable[str]) -> set[str]:
    """The features that compiler flags turn on. The last -march counts, and -mno-X undoes -mX."""
    processor, switches = set[str](), set[str]()
    for name, switch in (found for flag in flags for found in _FLAG.findall(flag)):
        if name:
            base, *extensions = name.split("+")
            if not parse(base):
                base = next(
                    cpu for one, cpu in _PROCESSORS[arch].items() if re.fullmatch(one, base)
                )
            processor = _expand(arch, [*base.split("+"), *extensions])
        elif switch.startswith("no-"):
            off = switch.removeprefix("no-")
            switches = {one for one in switches if off not in _expand(arch, [one])}
        else:
            switches.add(switch)
    return processor | _expand(arch, switches)


def _expand(arch: Arch, names: Iterable[str]) -> set[str]:
    """The features that levels and extensions stand for. Unknown names have none."""
    levels, found = list(LEVELS[arch]), set[str]()
    for name in names:
        if name in levels:
            found.update(*(LEVELS[arch][one].split() for one in levels[: levels.index(name) + 1]))
        else:
            found |= {name}.intersection(all_features(arch))
            found |= _expand(arch, _IMPLIED.get(name, "").split())
    return found
