"""Asks Bazel what one distribution's targets and tests depend on, for one build."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from wheelyard.bazel.job import Job
from wheelyard.bazel.runner import Bazel
from wheelyard.core import console

# A file's name is its path in the workspace, whether it is a source or generated.
_AS_LINE = (
    'json.encode([("@" + target.label.workspace_name if target.label.workspace_name else "")'
    ' + "//" + target.label.package + ":" + target.label.name]'
    " + [file.short_path for file in (target.files.to_list() if target.files else [])])"
)
_OUTPUT = ("--noimplicit_deps", "--notool_deps", "--output=starlark", f"--starlark:expr={_AS_LINE}")
_NVIDIAS = "cuda|cudart|cublas|cublasLt|cudnn|cufft|cupti|curand|cusolver|cusparse|nccl|nvrtc"


@dataclass(frozen=True)
class Graph:
    """Each answer maps labels to the files that they provide."""

    bazel: Bazel
    job: Job
    step: console.Step

    def python_libraries(self, tests: Iterable[str]) -> dict[str, list[str]]:
        """The workspace's own, less those that are marked as only for tests."""
        libraries = f'kind("^py_library rule", deps({_set(tests)}))'
        found = self._ask(f"let all = {libraries} in $all except attr(testonly, 1, $all)")
        return {label: files for label, files in found.items() if label.startswith("//")}

    def inputs(self, targets: Iterable[str]) -> dict[str, list[str]]:
        return self._ask(f"deps({_set(targets)})")

    def outputs(self, targets: Iterable[str]) -> dict[str, list[str]]:
        """A library gives only its own files. Any other rule may copy what it depends on."""
        others = '$all except kind("^(py_library|filegroup) rule", $all)'
        return self._ask(f"let all = {_set(targets)} in $all + deps({others})")

    def cuda_below(self, targets: Iterable[str]) -> list[str]:
        kinds = (
            'kind("^cuda_(library|objects|binary) rule", $all)',
            f'filter("\\.cu$|[:/]lib({_NVIDIAS})(_static)?\\.(a|so[.0-9]*)$", $all)',
            f'filter(":({_NVIDIAS}|cuda_driver|cuda_runtime)$", kind("^cc_", filter("^@", $all)))',
            f'attr(linkopts, "-l({_NVIDIAS})(_static)?\\b", $all)',
        )
        return list(self._ask(f"let all = deps({_set(targets)}) in {' + '.join(kinds)}"))

    def path(self, starts: Iterable[str], ends: Iterable[str]) -> list[str]:
        return list(self._ask(f"somepath({_set(starts)}, {_set(ends)})"))

    def _ask(self, expression: str) -> dict[str, list[str]]:
        lines = self.bazel.query(self.job, expression, _OUTPUT, self.step).splitlines()
        ours = (line for line in lines if line.startswith('["'))  # tools/bazel may print too.
        return {label: files for label, *files in map(json.loads, ours)}


def _set(labels: Iterable[str]) -> str:
    quoted = (f"'{label}'" if '"' in label else f'"{label}"' for label in labels)
    return f"set({' '.join(quoted)})"
