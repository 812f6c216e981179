"""The flags that every compile and link needs, in Bazel's toolchain and in `CC`."""

from dataclasses import dataclass

# Without these GCC reports headers by their absolute paths, which differ between machines.
_RELATIVE_PATHS = ("-no-canonical-prefixes", "-fno-canonical-system-headers")
# Exported, these would mix with the copies in other extensions and corrupt their heaps.
_HIDDEN_ARCHIVES = ("stdc++", "stdc++_nonshared", "stdc++exp", "stdc++fs", "gcc", "gcc_eh")
_FIXED_TIME = (
    "-Wno-builtin-macro-redefined",
    *(f'-D__{name}__="redacted"' for name in ("DATE", "TIME", "TIMESTAMP")),
)


@dataclass(frozen=True)
class Flags:
    """`wrappers` and `runtime` are folders in `root`, which is the package `//wheelyard`."""

    root: str
    wrappers: str
    runtime: str
    is_static: bool
    is_clang: bool

    @property
    def compile(self) -> list[str]:
        own_headers = [] if self.is_clang else [f"-isystem{self.root}/include"]
        return ["-fstack-protector", "-Wall", "-fno-omit-frame-pointer", *own_headers]

    @property
    def reproducible(self) -> list[str]:
        return [*self._driver, *_FIXED_TIME]

    @property
    def link(self) -> list[str]:
        runtime = f"{self.root}/{self.runtime}"
        return [
            *self._driver,
            "-Wl,-z,relro,-z,now",
            "-Wl,--build-id=sha1",
            "-Wl,--exclude-libs," + ":".join(f"lib{name}.a" for name in _HIDDEN_ARCHIVES),
            "-static-libgcc" if self.is_static else f"-L{runtime}/link",
            f"-L{runtime}/lib",
            *([] if self.is_clang else [f"-B{self.root}/{self.wrappers}/"]),
        ]

    @property
    def libraries(self) -> list[str]:
        return ["-l:libstdc++.a" if self.is_static else "-lstdc++", "-lm", "-pthread"]

    @property
    def _driver(self) -> tuple[str, ...]:
        return () if self.is_clang else _RELATIVE_PATHS
