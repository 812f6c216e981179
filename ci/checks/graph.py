"""Query the dependency graph of one distribution's targets and tests, for one build."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.runner import Runner
from wheelyard.core import console

# Prints [label, *files] as JSON. short_path is the workspace path, even of a generated file.
_FORMAT = (
    'json.encode([("@" + target.label.workspace_name if target.label.workspace_name else "")'
    ' + "//" + target.label.package + ":" + target.label.name]'
    " + [file.short_path for file in (target.files.to_list() if target.files else [])])"
)
_OPTIONS = ("--noimplicit_deps", "--notool_deps", "--output=starlark", f"--starlark:expr={_FORMAT}")
_NVIDIA = "cuda|cudart|cublas|cublasLt|cudnn|cufft|cupti|curand|cusolver|cusparse|nccl|nvrtc"


@dataclass(frozen=True)
class Graph:
    """Runs `bazel cquery`. A result maps each label to the files that it provides."""

    bazel: Runner
    job: Invocation
    step: console.Step

    def python_libraries(self, tests: Iterable[str]) -> dict[str, list[str]]:
        """The workspace's py_library targets that the tests depend on, except `testonly` ones."""
        libraries = f'kind("^py_library rule", deps({_query_set(tests)}))'
        found = self._query(f"let all = {libraries} in $all except attr(testonly, 1, $all)")
        return {label: files for label, files in found.items() if label.startswith("//")}

    def inputs(self, targets: Iterable[str]) -> dict[str, list[str]]:
        return self._query(f"deps({_query_set(targets)})")

    def outputs(self, targets: Iterable[str]) -> dict[str, list[str]]:
        """The files that the targets may output. Any rule but a library may copy its deps."""
        others = '$all except kind("^(py_library|filegroup) rule", $all)'
        return self._query(f"let all = {_query_set(targets)} in $all + deps({others})")

    def cuda_dependencies(self, targets: Iterable[str]) -> list[str]:
        kinds = (
            'kind("^(cuda_(library|objects|binary)|unlisted_nvidia_library) rule", $all)',
            f'filter("\\.cu$|[:/]lib({_NVIDIA})(_static)?\\.(a|so[.0-9]*)$", $all)',
            f'filter(":({_NVIDIA}|cuda_driver|cuda_runtime)$", kind("^cc_", filter("^@", $all)))',
            f'attr(linkopts, "-l({_NVIDIA})(_static)?\\b", $all)',
        )
        return list(self._query(f"let all = deps({_query_set(targets)}) in {' + '.join(kinds)}"))

    def some_path(self, starts: Iterable[str], ends: Iterable[str]) -> list[str]:
        return list(self._query(f"somepath({_query_set(starts)}, {_query_set(ends)})"))

    def _query(self, expression: str) -> dict[str, list[str]]:
        lines = self.bazel.query(self.job, expression, _OPTIONS, self.step).splitlines()
        results = (line for line in lines if line.startswith('["'))  # tools/bazel may print too.
        return {label: files for label, *files in map(json.loads, results)}


def _query_set(labels: Iterable[str]) -> str:
    quoted = (f"'{label}'" if '"' in label else f'"{label}"' for label in labels)
    return f"set({' '.join(quoted)})"
