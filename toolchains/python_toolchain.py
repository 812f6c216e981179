"""The files that give the locked Pythons to rules_python."""

import json
import os
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.rule_sets import RuleSets, Target, repository_of

# The store can be moved, so its Pythons do not know where their own data lies.
DATA_OF_PYTHON = {
    "OPENSSL_MODULES": "lib/ossl-modules",
    "PYTHONTZPATH": "share/zoneinfo",
    "SSL_CERT_FILE": "ssl/cacert.pem",
    "TERMINFO_DIRS": "share/terminfo",
}

# Python finds its virtual environment by the name that it was started with, so that is passed on.
_LAUNCHER = """#!/usr/bin/env bash
prefix=$(readlink -f "$0") && prefix=${{prefix%/bin/*}}
installed=$(readlink -f "$prefix/bin/python{python}") && installed=${{installed%/bin/*}}
{data}
export PYTHONDONTWRITEBYTECODE=1
exec {start} "$prefix/bin/python{python}" -X utf8 "$@"
"""

# rules_python's own names for what is in the repository of a downloaded Python.
_ALIASES = {
    "files": "{name}_files",
    "libpython": "{name}_libpython",
    "py3_runtime": "{name}_runtime",
    "py_cc_toolchain": "{name}_cc",
    "python_headers": "python_headers",
    "python_headers_abi3": "python_headers",
    "python_runtimes": "{name}",
}


def launcher(python: str, emulator: tuple[Arch, str, str] | None) -> str:
    """`emulator` is the architecture, and the links to qemu and the sysroot."""
    start = '-a "$0"'
    if emulator:
        arch, qemu, sysroot = emulator
        start = f'"$prefix/../{qemu}/bin/qemu-execve-{arch}" -L "$prefix/../{sysroot}" -0 "$0"'
    data = (
        f'export {name}="${{{name}-$installed/{inner}}}"' for name, inner in DATA_OF_PYTHON.items()
    )
    return _LAUNCHER.format(data="\n".join(data), start=start, python=python)


def rules(found: RuleSets) -> str:
    """`rules_python.bzl`, which loads what this release of rules_python has."""
    runtime_type = found[Target.PYTHON_RUNTIME_TYPE]
    repository = repository_of(runtime_type)
    symbols = {
        "runtime": ("//python:defs.bzl", "py_runtime", True),
        "runtime_pair": ("//python:defs.bzl", "py_runtime_pair", True),
        "features": ("//python:features.bzl", "features", Target.PYTHON_FEATURES in found),
        "cc_toolchain": (
            "//python/cc:py_cc_toolchain.bzl",
            "py_cc_toolchain",
            Target.PYTHON_CC_TYPE in found,
        ),
        "exec_tools": (
            f"//python{'' if Target.PYTHON_EXEC_TOOLS in found else '/private'}"
            ":py_exec_tools_toolchain.bzl",
            "py_exec_tools_toolchain",
            Target.PYTHON_EXEC_TOOLS_TYPE in found,
        ),
    }
    labels = {
        "runtime_type": runtime_type,
        "cc_type": found.get(Target.PYTHON_CC_TYPE, ""),
        "exec_tools_type": found.get(Target.PYTHON_EXEC_TOOLS_TYPE, ""),
        "precompiler": f"{repository}//tools/precompiler",
    }
    loads, fields = [], [f"{name} = {json.dumps(label)}" for name, label in labels.items()]
    fields.append(f"has_libs = {Target.PYTHON_CC_LIBS in found}")
    for name, (file, symbol, exists) in symbols.items():
        if exists:
            loads.append(f'load({json.dumps(repository + file)}, "{symbol}")\n')
        fields.append(f"{name} = {symbol if exists else None}")
    return f"{''.join(loads)}\nrules_python = struct({', '.join(fields)})\n"


def replacement(package: Path, name: str, folder: str) -> Path:
    """Takes the place of the repository into which rules_python would download this Python.

    `name` and `folder` are the toolchain's, in the presented `package`.
    """
    build = 'package(default_visibility = ["//visibility:public"])\n'
    build += 'exports_files(["python", "python3", "bin/python3"])\n'
    for alias, actual in _ALIASES.items():
        build += (
            f'alias(name = "{alias}", actual = "@@//{package.name}:{actual.format(name=name)}")\n'
        )
    root = package.parents[1] / files.digest(package.parent.name, name, build)[:20]

    def fill(new: Path) -> None:
        (new / "bin").mkdir()
        for link in ("python", "python3", "bin/python3"):
            target = os.path.relpath(package / folder / "bin/python3", (root / link).parent)
            (new / link).symlink_to(target)
        (new / "BUILD.bazel").write_text(build, encoding="utf-8")
        (new / "WORKSPACE").touch()

    return files.make_once(root, fill)
