"""The locked toolkit, laid out as NVIDIA's installer does, for rules that look for it."""

import os
from pathlib import Path

from packaging.version import Version

from wheelyard.core import files
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.store import Store

# nvcc would look for the target's own copy of the headers, which are the same for each.
# It also makes symbol names from temporary files, the source's absolute path and the clock.
_NVCC = """#!/bin/sh
root=$(readlink -f "$0") && root=${{root%/bin/*}}
seed= last=
for word; do
  [ "$last" = -o ] && seed=object$(printf %s "$word" | cksum | cut -d' ' -f1)
  last=$word
done
[ "$seed" ] && set -- "$@" --objdir-as-tempdir {seed_flags}
exec "$root/.toolkit/bin/nvcc" --target-directory {target} "-L$root/lib64" "$@"
"""
_SEED_FLAGS = "-Xcudafe=--orig_src_path_name=$seed -Xcicc=--orig_src_path_name,$seed"


def of(store: Store, arch: Arch) -> Path:
    """For the placeholder `{cuda}`."""
    toolkit, target, libraries = _folders(store, arch)
    links = {name: toolkit / name for name in ("bin", "nvvm", "targets")}
    return _lay_out({**links, "include": target / "include", "lib64": libraries}, {})


def for_rules_cuda(store: Store, arch: Arch, version: str) -> Path:
    """With an nvcc that cross-compiles reproducibly, and with only the static runtime.

    The linker knows a library by its content, so `libcudart.so` can be the static one.
    """
    toolkit, target, libraries = _folders(store, arch)
    links = {
        ".toolkit": toolkit,
        "nvvm": toolkit / "nvvm",
        "include": target / "include",
        "lib64/libcudart.so": libraries / "libcudart_static.a",
        **{f"lib64/{path.name}": path for path in libraries.glob("*.a")},
        **{f"bin/{path.name}": path for path in toolkit.glob("bin/*") if path.name != "nvcc"},
    }
    takes_seed = Version(version) >= Version("12.9")
    seed_flags = _SEED_FLAGS + (" --frandom-seed=$seed" if takes_seed else "")
    return _lay_out(links, {"bin/nvcc": _NVCC.format(target=target.name, seed_flags=seed_flags)})


def _folders(store: Store, arch: Arch) -> tuple[Path, Path, Path]:
    """The toolkit, its folder for the host, and the libraries for `arch`."""
    toolkit, runtime = map(store.folder, store.components.to_compile_cuda(arch))
    target = next(toolkit.glob("targets/*"))
    return toolkit, target, target / "lib" if runtime == toolkit else runtime


def _lay_out(links: dict[str, Path], scripts: dict[str, str]) -> Path:
    cache = files.cache_folder()
    targets = {name: str(path.relative_to(cache)) for name, path in links.items()}
    root = cache / "cuda" / files.digest(targets, scripts)[:20]

    def fill(folder: Path) -> None:
        for name, path in links.items():
            (folder / name).parent.mkdir(exist_ok=True)
            # Relative, because the cache can be moved.
            (folder / name).symlink_to(os.path.relpath(path, (root / name).parent))
        for name, text in scripts.items():
            (folder / name).write_text(text, encoding="utf-8")
            (folder / name).chmod(0o755)

    return files.make_once(root, fill)
