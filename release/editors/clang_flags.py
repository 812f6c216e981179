"""Rewrite one of Bazel's compile commands for Clang's tools, which never run the compiler."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_DROPPED = re.compile(
    r"-(MD|fno-canonical-system-headers|no-canonical-prefixes|c|fstack-protector)$"
    r"|-frandom-seed=|-isystemwheelyard/include$|-f(debug|file)-prefix-map=|-Wp,-D.*WHEELYARD"
)
_DROPPED_WITH_VALUE = ("-MF", "-o", "-ccbin")
_IN_EXECROOT = re.compile(r"^(-[a-zA-Z]+|--sysroot=)??(bazel-out|external|wheelyard)(?=/|$)")
_FOR_CLANG_IN_NVCC = re.compile(r"-(D|U|I|std=|isystem|include|iquote)|[^-]")


@dataclass(frozen=True)
class Translator:
    """`roots` says where each top folder of Bazel's execution root is."""

    roots: Mapping[str, Path]
    triple: str
    gcc: Path | None
    """The folder with GCC's `include/`. None for a project's own compiler."""
    cuda: Sequence[str]
    """The flags for a .cu file."""

    def source_of(self, arguments: Sequence[str]) -> str:
        return self._absolute(arguments[arguments.index("-c") + 1])

    def translate(self, arguments: Sequence[str]) -> list[str]:
        source = self.source_of(arguments)
        is_cuda, is_c = source.endswith(".cu"), source.endswith(".c")
        kept = list(
            map(self._absolute, _kept(_of_nvcc(arguments[1:]) if is_cuda else arguments[1:]))
        )
        if self.gcc is None:
            return [self._absolute(arguments[0]), "-c", *kept]
        start = [
            "clang" if is_c else "clang++",
            f"--target={self.triple}",
            "-Wno-unknown-warning-option",
        ]
        headers = ("c++", f"c++/{self.triple}", "c++/backward")
        start += (
            []
            if is_c
            else ["-nostdinc++", *(f"-isystem{self.gcc}/include/{one}" for one in headers)]
        )
        return [
            *start,
            f"-idirafter{self.gcc}/include",
            *(self.cuda if is_cuda else ()),
            "-c",
            *kept,
        ]

    def _absolute(self, word: str) -> str:
        return _IN_EXECROOT.sub(lambda found: f"{found[1] or ''}{self.roots[found[2]]}", word)


def _kept(arguments: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif not _DROPPED.match(word):
            yield word


def _of_nvcc(arguments: Sequence[str]) -> list[str]:
    """Keep the host compiler's flags, the macros, the folders and the source."""
    found, last = [], ""
    for word in arguments:
        if word.startswith("-Xcompiler="):
            parts = re.split(r"(?<!\\),", word.removeprefix("-Xcompiler="))
            found += [part.replace("\\,", ",") for part in parts]
        elif _FOR_CLANG_IN_NVCC.match(word):
            is_wanted = word.startswith("-") or last in ("-c", "-isystem", "-include", "-I", "-D")
            found += [word] * is_wanted
        last = word
    return found
