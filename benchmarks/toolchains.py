"""Time builds with declared toolchain inputs, and a full store. Exit with 1 on a missed target."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed

from support import caches, cli, projects
from wheelyard.bazel.locked import Bazel
from wheelyard.core import project
from wheelyard.toolchains.locked_tools import LockedTools

PROGRAM = cli.SCRIPTS / "wheelyard"
FILES = 200
SOURCES = {
    "cc": """#include <string>
#include <vector>
std::string Join{n}(const std::vector<std::string>& words) {{
  std::string text = std::to_string({n} + ROUND);
  for (const auto& word : words) text += word;
  return text;
}}
""",
    "c": '#include <stdio.h>\nint show{n}(void) {{ return printf("%d", {n} + ROUND); }}\n',
}

# The usual kind of toolchain: absolute paths, and no declared inputs.
UNDECLARED = """
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
cc_toolchain_config(
    name = "config", abi_libc_version = "glibc", abi_version = "gcc", compiler = "gcc", cpu = "k8",
    host_system_name = "local", target_libc = "glibc", target_system_name = "local",
    toolchain_identifier = "undeclared",
    builtin_sysroot = "{sysroot}",
    cxx_builtin_include_directories = ["/"],
    compile_flags = ["-fstack-protector", "-Wall", "-fno-omit-frame-pointer"],
    opt_compile_flags = ["-g0", "-O2", "-D_FORTIFY_SOURCE=1", "-DNDEBUG", "-ffunction-sections",
                         "-fdata-sections"],
    link_flags = ["-static-libgcc"],
    link_libs = ["-l:libstdc++.a", "-lm", "-pthread"],
    tool_paths = {{tool: "{gcc}/bin/x86_64-conda-linux-gnu-" + tool for tool in
                  "ar cpp dwp gcc gcov ld llvm-cov nm objcopy objdump strip".split(" ")}},
)
filegroup(name = "none")
cc_toolchain(
    name = "cc", toolchain_config = "config", all_files = "none", compiler_files = "none",
    dwp_files = "none", linker_files = "none", objcopy_files = "none", strip_files = "none",
)
toolchain(name = "toolchain", toolchain = "cc",
          toolchain_type = "@bazel_tools//tools/cpp:toolchain_type")
"""


class Workspace:
    """A workspace of small C and C++ files, with its own Bazel server."""

    def __init__(self, root: Path, cache: Path, flags: list[str], *, declared: bool) -> None:
        files = {
            f"{kind}/{n}.{kind}": text.format(n=n)
            for kind, text in SOURCES.items()
            for n in range(FILES)
        }
        for kind in SOURCES:
            rule = f'cc_binary(name = "{kind}", srcs = glob(["*.{kind}"]), linkshared = True)'
            files[f"{kind}/BUILD"] = rule
        projects.write_tiny(root, files)
        printed = cli.run("toolchains.configure", cwd=root).stdout.splitlines()[-1]
        self._command = [*shlex.split(printed)[:-1], "--compilation_mode=opt", *flags]
        if not declared:
            store = LockedTools(project.find(root).distributions[0])
            # Bazel would split the cache's path at its spaces.
            for part in store.components.host_compiler[:2]:
                (root.parent / part.kind).symlink_to(store.folder(part))
            paths = {name: root.parent / name for name in ("gcc", "sysroot")}
            projects.write_files(root, {"undeclared/BUILD": UNDECLARED.format(**paths)})
            self._command.append("--extra_toolchains=//undeclared:toolchain")
        self._root, self._declared, self._round = root, declared, 0
        self._env = os.environ | {"XDG_CACHE_HOME": str(cache)}

    def build(self, kind: str) -> float:
        """A new macro makes every file compile again, and miss the disk cache."""
        self._round += 1
        command = [*self._command, f"--copt=-DROUND={self._round}", f"//{kind}"]
        options = {"cwd": self._root, "env": self._env, "capture_output": True, "text": True}
        done = []
        seconds = timed(lambda: done.append(subprocess.run(command, **options)))
        assert f" {FILES + 1} linux-sandbox" in done[0].stderr, done[0].stderr
        headers = next(self._root.glob(f"bazel-bin/{kind}/_objs/*/0.pic.d")).read_text()
        assert ("wheelyard/sysroot-" in headers) == self._declared
        return seconds


def time_declared_inputs(scratch: Path, cache: Path, rounds: int, flags: list[str]) -> list[Row]:
    ours = Workspace(scratch / "declared", cache, flags, declared=True)
    peer = Workspace(scratch / "undeclared", cache, flags, declared=False)
    rows = []
    for kind, title in (("c", "one-line C files"), ("cc", "small C++ files")):
        for workspace in (ours, peer):
            workspace.build(kind)  # Starts the server, and warms its JIT compiler.
        first, second, figure = compare(
            rounds, lambda kind=kind: ours.build(kind), lambda kind=kind: peer.build(kind)
        )
        rows.append((f"Declared toolchain, {FILES} {title}", figure, "1.1x", first <= 1.1 * second))
    return rows


def time_full_store(root: Path) -> list[Row]:
    def install() -> float:
        return timed(lambda: cli.run("toolchains.install", cwd=root, program=PROGRAM))

    def install_after_restore() -> float:
        shutil.rmtree(Path(os.environ["WHEELYARD_CACHE"], "verified"))
        return install()

    def ready() -> None:
        loaded = project.find(root)
        store = LockedTools(loaded.distributions[0])
        bazel = Bazel(loaded.distributions[0], store, loaded.config.matrix)
        store.install(bazel.needs())
        bazel.settings()

    def start() -> float:
        return timed(lambda: cli.run("matrix", cwd=root, program=PROGRAM))

    install()
    inside, _, figure = compare(21, lambda: timed(ready), start)
    whole, bare, whole_figure = compare(21, install, start)
    rehashed, _, restored_figure = compare(5, install_after_restore, install)
    return [
        ("A full store is ready for Bazel", figure, "0.2 s", inside < 0.2),
        ("`toolchains.install` on a full store", whole_figure, "0.2 s more", whole - bare < 0.2),
        ("Hashing a restored store", restored_figure, "10 s", rehashed < 10),
    ]


def measure_store(root: Path) -> Row:
    """Install the example into an empty cache, as a first CI job does."""
    with tempfile.TemporaryDirectory() as cache:
        cli.run("toolchains.install", cwd=root, env={"WHEELYARD_CACHE": cache})
        found = [path.lstat() for path in Path(cache).rglob("*")]
    size = sum({status.st_ino: status.st_size for status in found}.values())
    copied = sum(status.st_size for status in found)
    figure = f"{size / 1e9:.2f} GB; {copied / 1e9:.2f} GB if hard links become copies"
    return "The example's whole cache", figure, "2 GB", size <= 2e9


def measure_cxx_runtime(root: Path) -> Row:
    """A wheel with one C++ binary, against the same with libstdc++ linked in."""
    source, sizes = "#include <iostream>\nvoid Use() { std::cout << 1.5; }\n", []
    for runtime in ("bundled", "static"):
        projects.write_tiny(root, {"use.cc": source}, **{"cxx-runtime": runtime})
        projects.edit(root / "BUILD.bazel", '"ext.c"', '"ext.c", "use.cc"')
        sizes.append(cli.run_json("build", cwd=root)["wheels"][0]["size"])
    ratio = sizes[0] / sizes[1]
    figure = f"{sizes[0]:,} bytes against {sizes[1]:,}: {ratio:.2f}x"
    return "A wheel with the bundled C++ runtime", figure, "1.05x", ratio < 1.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of each build")
    parser.add_argument("flags", nargs="*", help="for both Bazels, after --")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        example = projects.copy_unignored(projects.EXAMPLE, Path(name, "example"))
        rows = [measure_store(example), *time_full_store(example)]
        rows.append(measure_cxx_runtime(Path(name, "cxx")))
        report(rows + time_declared_inputs(Path(name), cache, options.rounds, options.flags))


if __name__ == "__main__":
    main()
