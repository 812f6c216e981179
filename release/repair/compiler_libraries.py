"""Supply the compiler's own libraries for bundling: libstdc++, OpenMP and libatomic."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import workdir
from wheelyard.core import files
from wheelyard.core.project import Project
from wheelyard.release.elf import reader
from wheelyard.release.elf.reader import Binary
from wheelyard.toolchains.cxx import runtime as cxx_runtime

# LLVM's OpenMP aborts if another copy in the process has registered under this name.
_OPENMP_REGISTRATION = b"__KMP_REGISTERED_LIB_"


@dataclass(frozen=True)
class CompilerLibraries:
    """The libraries of one platform's compiler, for one project."""

    linker: cxx_runtime.Linker
    scratch: Path
    project_names: Sequence[str]
    has_compiled_siblings: bool

    @classmethod
    def of(
        cls, linker: cxx_runtime.Linker | None, project: Project, name: str
    ) -> "CompilerLibraries | None":
        if linker is None:
            return None
        compiled = {one.name for one in project.distributions if one.config.abi != "pure"}
        scratch = workdir.scratch(project) / "compiler-libraries"
        return cls(linker, scratch, sorted(project.names) or [name], len(compiled) > 1)

    def has(self, library: str) -> bool:
        return library in cxx_runtime.BUNDLED and (self.linker.folder / "lib" / library).exists()

    def supply(self, library: str, users: Sequence[Binary]) -> tuple[Path, str]:
        """Return the file to bundle for these binaries, and the hash for its name.

        Wheels that bundle the same name share one copy in a process. Siblings must share their
        libstdc++, so theirs is whole. Other projects must not, as they may replace operator new.
        """
        path, copy = self.linker.folder / "lib" / library, self.scratch / library
        self.scratch.mkdir(parents=True, exist_ok=True)
        if library == cxx_runtime.LIBSTDCXX:
            if not self.has_compiled_siblings:
                used = {name for one in users for name in reader.needed_from(one.source, library)}
                path = self._libstdcxx_with(used)
            return path, files.digest(files.sha256_of(path), self.project_names)
        digest = files.sha256_of(path)
        if library == "libomp.so":
            unique = f"__KMP_{digest}".encode()[: len(_OPENMP_REGISTRATION)]
            copy.write_bytes(path.read_bytes().replace(_OPENMP_REGISTRATION, unique))
            return copy, digest
        return path, digest

    def _libstdcxx_with(self, symbols: Collection[str]) -> Path:
        """A platform's wheels mostly use the same symbols, so they share one link."""
        name = cxx_runtime.LIBSTDCXX
        folder = self.scratch / files.digest(self.linker.folder.name, sorted(symbols))
        files.make_once(
            folder, lambda new: cxx_runtime.link_libstdcxx(self.linker, new / name, symbols)
        )
        return folder / name
