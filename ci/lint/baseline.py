"""Lint the same files as they were at the base, with the current config, for `--new-only`."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from wheelyard.ci.lint import base_checkout, changes, new_findings
from wheelyard.ci.lint.analysis import Analyser, Analysis
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import Finding, Source


def find_new_findings(analyser: Analyser, analysis: Analysis, base: str) -> Sequence[Finding]:
    invocation, sources, cached = analyser.invocation, analysis.plan.sources, analyser.cache_folder
    with (
        nullcontext(cached) if cached else tempfile.TemporaryDirectory() as parent,
        base_checkout.check_out(invocation.repository, base, Path(parent).resolve()) as checkout,
    ):
        if not (old_paths := _old_paths(invocation, sources, base, checkout)):
            return analysis.findings
        old_folder = checkout / invocation.folder.relative_to(invocation.repository.root)
        old_folder.mkdir(parents=True, exist_ok=True)
        old = replace(analyser, base_checkout=checkout).run(list(old_paths.values()))
        modules = {old_paths.get(source.path): source.module for source in sources}
        new_modules = {source.module: modules[source.path] for source in old.plan.sources}
        trees = new_findings.Trees(old_folder, invocation.folder, old_paths, new_modules)
        return new_findings.drop_old(analysis.findings, old.findings, trees)


def _old_paths(
    invocation: Invocation, sources: Sequence[Source], base: str, checkout: Path
) -> dict[str, str]:
    """Map each source's path to its path at the base, if the base has the file."""
    root = invocation.repository.root
    paths = (Path(os.path.normpath(invocation.folder / source.path)) for source in sources)
    files = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    renames = changes.find_renames(invocation.repository, base, files)
    return {
        invocation.relative(root / file): invocation.relative(root / old_file)
        for file in files
        if (checkout / (old_file := renames.get(file, file))).is_file()
    }
