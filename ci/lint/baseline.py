"""Lints the same files as they were at the base, with today's config."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from wheelyard.ci.lint import changes, mirror, novelty
from wheelyard.ci.lint.analysis import Analyser, Analysis
from wheelyard.ci.lint.protocol import Finding, Source


def new_findings(analyser: Analyser, analysis: Analysis, base: str) -> Sequence[Finding]:
    setting, sources = analyser.setting, analysis.plan.sources
    with (
        nullcontext(analyser.home) if analyser.home else tempfile.TemporaryDirectory() as home,
        mirror.of_commit(setting.repository, base, Path(home).resolve()) as tree,
    ):
        earlier_paths = _earlier_paths(analyser, sources, base, tree)
        if not earlier_paths:
            return analysis.findings
        folder = tree / setting.folder.relative_to(setting.repository.root)
        folder.mkdir(parents=True, exist_ok=True)
        before = replace(analyser, mirror=tree).run(list(earlier_paths.values()))
        modules = {earlier_paths.get(source.path): source.module for source in sources}
        renamed = {source.module: modules[source.path] for source in before.plan.sources}
        versions = novelty.Versions(folder, setting.folder, earlier_paths, renamed)
        return novelty.new_findings(analysis.findings, before.findings, versions)


def _earlier_paths(
    analyser: Analyser, sources: Sequence[Source], base: str, tree: Path
) -> dict[str, str]:
    """By today's path, for the files that the base has."""
    setting, root = analyser.setting, analyser.setting.repository.root
    paths = (Path(os.path.normpath(setting.folder / source.path)) for source in sources)
    files = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    renames = changes.earlier_names(setting.repository, base, files)
    return {
        setting.relative(root / file): setting.relative(root / earlier)
        for file in files
        if (tree / (earlier := renames.get(file, file))).is_file()
    }
