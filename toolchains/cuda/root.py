"""Lay the locked CUDA toolkit out as NVIDIA's installer does, for rules that expect that."""

import os
from pathlib import Path

from packaging.version import Version

from wheelyard.core import files
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.locked_tools import LockedTools

# Without --target-directory nvcc looks for the target's headers, which equal the host's.
_NVCC = """#!/bin/sh
root=$(readlink -f "$0") && root=${{root%/bin/*}}
seed= last=
for word; do
  [ "$last" = -o ] && seed=object$(printf %s "$word" | cksum | cut -d' ' -f1)
  last=$word
done
[ "$seed" ] && set -- "$@" {seed_flags}
exec "$root/.toolkit/bin/nvcc" --target-directory {target} "-L$root/lib64" "$@"
"""


def seed_flags(version: str) -> list[str]:
    """Flags that make nvcc reproducible. Replace `$seed` with a name unique to the object file.

    By default nvcc derives symbol names from temporary files, absolute paths and the clock.
    """
    source_name = ["-Xcudafe=--orig_src_path_name=$seed", "-Xcicc=--orig_src_path_name,$seed"]
    random_seed = ["--frandom-seed=$seed"] if Version(version) >= Version("12.9") else []
    return ["--objdir-as-tempdir", *source_name, *random_seed]


def of(tools: LockedTools, arch: Arch) -> Path:
    """The folder that the placeholder `{cuda}` stands for."""
    toolkit, target, libraries = _folders(tools, arch)
    links = {name: toolkit / name for name in ("bin", "nvvm", "targets")}
    return _write({**links, "include": target / "include", "lib64": libraries}, {})


def for_rules_cuda(tools: LockedTools, arch: Arch, version: str) -> Path:
    """A root whose nvcc cross-compiles reproducibly, and which has only the static runtime.

    The linker identifies a library by its content, so `libcudart.so` can be the static one.
    """
    toolkit, target, libraries = _folders(tools, arch)
    links = {
        ".toolkit": toolkit,
        "nvvm": toolkit / "nvvm",
        "include": target / "include",
        "lib64/libcudart.so": libraries / "libcudart_static.a",
        **{f"lib64/{path.name}": path for path in libraries.glob("*.a")},
        **{f"bin/{path.name}": path for path in toolkit.glob("bin/*") if path.name != "nvcc"},
    }
    nvcc = _NVCC.format(target=target.name, seed_flags=" ".join(seed_flags(version)))
    return _write(links, {"bin/nvcc": nvcc})


def _folders(tools: LockedTools, arch: Arch) -> tuple[Path, Path, Path]:
    """The toolkit, its `targets/` folder for the host, and the libraries for `arch`."""
    toolkit, runtime = map(tools.folder, tools.components.to_compile_cuda(arch))
    target = next(toolkit.glob("targets/*"))
    return toolkit, target, target / "lib" if runtime == toolkit else runtime


def _write(links: dict[str, Path], scripts: dict[str, str]) -> Path:
    """Symlinks are relative, so that the cache can be moved."""
    cache = files.cache_folder()
    in_cache = {name: str(path.relative_to(cache)) for name, path in links.items()}
    root = cache / "cuda" / files.digest(in_cache, scripts)[:20]
    relative = {name: os.path.relpath(path, (root / name).parent) for name, path in links.items()}
    return files.make_once(root, lambda new: files.write_tree(new, scripts, relative))
