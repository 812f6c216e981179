"""Generate the files that expose the locked Pythons to rules_python."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.matrix import Build
from wheelyard.toolchains.cxx import wrappers
from wheelyard.toolchains.package.rule_sets import RuleSets, Target, repository_of

# The store can be moved, so these variables tell its Pythons where their data files are.
DATA_OF_PYTHON = {
    "OPENSSL_MODULES": "lib/ossl-modules",
    "PYTHONTZPATH": "share/zoneinfo",
    "SSL_CERT_FILE": "ssl/cacert.pem",
    "TERMINFO_DIRS": "share/terminfo",
}

# Python finds its virtual environment from argv[0], so the script passes on its own.
_LAUNCHER = """#!/usr/bin/env bash
prefix=$(readlink -f "$0") && prefix=${{prefix%/bin/*}}
installed=$(readlink -f "$prefix/bin/python{python}") && installed=${{installed%/bin/*}}
{data}
export PYTHONDONTWRITEBYTECODE=1
package=${{prefix%/*}}
{libraries}exec {start} "$prefix/bin/python{python}" -X utf8 "$@"
"""
_UNDER_QEMU = '"$package/{qemu}/bin/qemu-execve-{arch}" -L "$package/{sysroot}" -0 "$0"'

# The targets that rules_python expects in a downloaded Python's repository.
_ALIASES = {
    "files": "{name}_files",
    "libpython": "{name}_libpython",
    "py3_runtime": "{name}_runtime",
    "py_cc_toolchain": "{name}_cc",
    "python_headers": "python_headers",
    "python_headers_abi3": "python_headers",
    "python_runtimes": "{name}",
}


def launcher(build: Build, libraries: Sequence[str], emulator: dict[str, str], exports: str) -> str:
    """The script that starts Python. The arguments are symlink names in the package."""
    start = _UNDER_QEMU.format(arch=build.platform.arch, **emulator) if emulator else '-a "$0"'
    data = (
        f'export {name}="${{{name}-$installed/{inner}}}"' for name, inner in DATA_OF_PYTHON.items()
    )
    path = wrappers.export_library_path(libraries) + exports
    return _LAUNCHER.format(data="\n".join(data), libraries=path, start=start, python=build.python)


def rules_python_bzl(found: RuleSets) -> str:
    """Generate `rules_python.bzl`, which loads only what this release of rules_python has."""
    runtime_type = found[Target.PYTHON_RUNTIME_TYPE]
    repository = repository_of(runtime_type)
    package = "//python" if Target.PYTHON_EXEC_TOOLS in found else "//python/private"
    exec_tools_file = f"{package}:py_exec_tools_toolchain.bzl"
    cc_file = "//python/cc:py_cc_toolchain.bzl"
    # By field of the struct: the file, its symbol, and the target that shows that they exist.
    symbols = {
        "runtime": ("//python:defs.bzl", "py_runtime", Target.PYTHON_RUNTIME_TYPE),
        "runtime_pair": ("//python:defs.bzl", "py_runtime_pair", Target.PYTHON_RUNTIME_TYPE),
        "features": ("//python:features.bzl", "features", Target.PYTHON_FEATURES),
        "cc_toolchain": (cc_file, "py_cc_toolchain", Target.PYTHON_CC_TYPE),
        "exec_tools": (exec_tools_file, "py_exec_tools_toolchain", Target.PYTHON_EXEC_TOOLS_TYPE),
    }
    labels = {
        "runtime_type": runtime_type,
        "cc_type": found.get(Target.PYTHON_CC_TYPE, ""),
        "exec_tools_type": found.get(Target.PYTHON_EXEC_TOOLS_TYPE, ""),
        "precompiler": f"{repository}//tools/precompiler",
    }
    loads, fields = [], [f"{name} = {json.dumps(label)}" for name, label in labels.items()]
    fields.append(f"has_libs = {Target.PYTHON_CC_LIBS in found}")
    for name, (file, symbol, target) in symbols.items():
        if target in found:
            loads.append(f'load({json.dumps(repository + file)}, "{symbol}")\n')
        fields.append(f"{name} = {symbol if target in found else None}")
    return f"{''.join(loads)}\nrules_python = struct({', '.join(fields)})\n"


def write_repository(package: Path, name: str, folder: str) -> Path:
    """Write a repository of aliases to the toolchain `name`, whose Python is `package/folder`."""
    build = 'package(default_visibility = ["//visibility:public"])\n'
    build += 'exports_files(["python", "python3", "bin/python3"])\n'
    for alias, template in _ALIASES.items():
        actual = f"@@//{package.name}:{template.format(name=name)}"
        build += f'alias(name = "{alias}", actual = "{actual}")\n'
    root = package.parents[1] / files.digest(package.parent.name, name, build)[:20]
    links = {
        link: os.path.relpath(package / folder / "bin/python3", (root / link).parent)
        for link in ("python", "python3", "bin/python3")
    }
    texts = {"BUILD.bazel": build, "WORKSPACE": ""}
    return files.make_once(root, lambda new: files.write_tree(new, texts, links))
