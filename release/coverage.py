"""Turn the tests' gcov counters into an LCOV file, and into gcovr's HTML report."""

import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from elftools.elf.elffile import ELFFile

from wheelyard.bazel.invocation import Invocation
from wheelyard.core import console, process
from wheelyard.core.errors import BuildError
from wheelyard.core.project import Project
from wheelyard.release.build.builder import Builder
from wheelyard.release.testing import wheel_test
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.toolchains.cxx.wrappers import COVERAGE_SECTION

_FILES_PER_CALL = 200
Lines = dict[str, Counter[int]]
"""How often each line of each source file ran."""


class Covered(NamedTuple):
    """A row of the table."""

    file: str
    reached: int
    lines: int

    @property
    def cells(self) -> tuple[str, str, str]:
        return self.file, f"{self.reached} of {self.lines}", f"{self.reached * 100 // self.lines}%"


class Coverage(NamedTuple):
    """The last of `files` is the total."""

    files: list[Covered]
    lcov: str
    html: str


def forget(project: Project) -> None:
    """No earlier report or counter may pass for this run's."""
    (project.artifacts / "coverage.lcov").unlink(missing_ok=True)
    for folder in (
        project.artifacts / "coverage/html",
        *project.artifacts.rglob(wheel_test.OUTPUT),
    ):
        shutil.rmtree(folder, ignore_errors=True)


def report(project: Project, builders: Sequence[Builder]) -> Coverage:
    lines: Lines = defaultdict(Counter)
    with console.step("Write the coverage report") as step:
        for builder in builders:
            _count(builder, lines, step)
        rows = [
            Covered(name, sum(map(bool, counts.values())), len(counts))
            for name, counts in sorted(lines.items())
        ]
        if not rows:
            advice = "Check that a test runs C or C++ code of the workspace, and exits normally."
            raise BuildError("no test wrote coverage data", advice)
        lcov, html = (
            project.artifacts / "coverage.lcov",
            project.artifacts / "coverage/html/index.html",
        )
        html.parent.mkdir(parents=True, exist_ok=True)
        lcov.write_text("".join(_lcov(lines)), encoding="utf-8")
        _cobertura(lines, project.workspace).write(merged := html.parents[1] / "cobertura.xml")
        outputs = [
            f"--html-details={html}",
            f"--html-title={project.name or ''} coverage",
        ]
        command = [sys.executable, "-Pm", "gcovr", f"--cobertura-add-tracefile={merged}", *outputs]
        command += [f"--root={project.workspace}", "--config=/dev/null"]
        process.output_of(
            command, BuildError, "gcovr cannot write the report", cwd=project.workspace
        )
    total = Covered("total", sum(one.reached for one in rows), sum(one.lines for one in rows))
    return Coverage([*rows, total], str(lcov), str(html))


def _count(builder: Builder, lines: Lines, step: console.Step) -> None:
    toolchain, distribution, build = (
        builder.toolchain,
        builder.distribution,
        builder.jobs[0].plan.build,
    )
    assert isinstance(toolchain, LockedToolchain), "only the tasks instrument"
    arch, project = build.platform.arch, distribution.project
    gcov = toolchain.tools.folder(toolchain.tools.components.gcc(arch)) / f"bin/{arch.triple}-gcov"
    base = builder.bazel.output_base(Invocation(build, None, distribution.logs("coverage")), step)
    of_wheels = (distribution.logs(one) / wheel_test.OUTPUT for one in builder.jobs[0].plan.builds)
    with tempfile.TemporaryDirectory() as scratch:
        names = list(_pairs([*builder.counters, *of_wheels], base, Path(scratch)))
        for start in range(0, len(names), _FILES_PER_CALL):
            command = [
                str(gcov),
                "--json-format",
                "--stdout",
                *names[start : start + _FILES_PER_CALL],
            ]
            output = process.output_of(command, BuildError, "gcov failed", cwd=Path(scratch))
            for found in (one for line in output.splitlines() for one in json.loads(line)["files"]):
                if name := _in_workspace(found["file"], project, base):
                    for line in found["lines"]:
                        lines[name][line["line_number"]] += line["count"]


def _pairs(folders: Sequence[Path], output_base: Path, scratch: Path) -> Iterator[str]:
    """Put each file of counters beside its notes, from the object whose path it repeats."""
    found = ((folder, path) for folder in folders for path in folder.rglob("*.gcda"))
    for number, (folder, counters) in enumerate(found):
        original = f"/{counters.relative_to(folder).with_suffix('.o')}"
        _, marker, rest = original.rpartition("/bazel-out/")
        roots = (root for root in output_base.glob("execroot/*") if marker)
        compiled = next(
            filter(Path.exists, (root / "bazel-out" / rest for root in roots)), Path(original)
        )
        with compiled.open("rb") as file:
            notes = ELFFile(file).get_section_by_name(COVERAGE_SECTION)
            assert notes, "the compiler's wrapper adds it"
            (scratch / f"{number}.gcno").write_bytes(notes.data())
        (scratch / f"{number}.gcda").symlink_to(counters)
        yield f"{number}.gcda"


def _in_workspace(name: str, project: Project, output_base: Path) -> str | None:
    """Bazel's sources are relative to the workspace, and a command's to the project."""
    name = name.removeprefix("/proc/self/cwd/")
    roots = [project.workspace, project.root]
    if "/_virtual_includes/" in name:  # A link to a header with `strip_include_prefix`.
        roots = list(output_base.glob("execroot/*"))
    elif name.startswith(("bazel-out/", "external/", "wheelyard/")):
        return None
    paths = ((root / name).resolve() for root in roots)
    inside = (one for one in paths if one.is_file() and one.is_relative_to(project.workspace))
    return next((one.relative_to(project.workspace).as_posix() for one in inside), None)


def _lcov(lines: Lines) -> Iterator[str]:
    """gcovr's own has no valid checksums for a report that it has merged."""
    for name, counts in sorted(lines.items()):
        yield f"SF:{name}\n"
        yield from (f"DA:{number},{hits}\n" for number, hits in sorted(counts.items()))
        yield f"LF:{len(counts)}\nLH:{sum(map(bool, counts.values()))}\nend_of_record\n"


def _cobertura(lines: Lines, workspace: Path) -> ElementTree:
    root = Element("coverage")
    SubElement(SubElement(root, "sources"), "source").text = str(workspace)
    classes = SubElement(SubElement(SubElement(root, "packages"), "package"), "classes")
    for name, counts in lines.items():
        listed = SubElement(SubElement(classes, "class", filename=name), "lines")
        for number, hits in sorted(counts.items()):
            SubElement(listed, "line", number=str(number), hits=str(hits), branch="false")
    return ElementTree(root)
