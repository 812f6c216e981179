"""Select the files to lint, lint them, and return a report."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from wheelyard.ci.lint import base, baseline, cache, dependents
from wheelyard.ci.lint.analysis import Analyser
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.report import Report
from wheelyard.core import cores
from wheelyard.core.errors import UsageError


@dataclass(frozen=True)
class LintOptions:
    """The task's flags. `jobs` 0 means one worker for each core."""

    base: str | None
    all_files: bool
    dependents: bool
    new_only: bool
    jobs: int
    use_cache: bool


def run(invocation: Invocation, options: LintOptions) -> Report:
    if options.all_files and invocation.named_files:
        raise UsageError("--all cannot be combined with named files")
    needs_base = options.new_only or not (options.all_files or invocation.named_files)
    since = base.choose(invocation.repository, options.base) if needs_base else base.NO_BASE
    selected, scope = _select(invocation, options, since)
    if not (files := _file_arguments(invocation, selected)):
        return Report(invocation, scope)
    cache_folder = cache.folder_for(invocation) if options.use_cache else None
    analyser = Analyser(invocation, options.jobs or cores.usable(), cache_folder)
    analysis = analyser.run(files)
    if not (options.new_only and since.commit and analysis.findings):
        return Report(invocation, scope, analysis)
    new = baseline.find_new_findings(analyser, analysis, since.commit)
    old_count = len(analysis.findings) - len(new)
    return Report(invocation, scope, replace(analysis, findings=new), old_count)


def _select(invocation: Invocation, options: LintOptions, since: base.Base) -> tuple[set[str], str]:
    """Return paths relative to the repository's root, and a phrase that describes them."""
    repository, root = invocation.repository, invocation.repository.root
    if options.all_files:
        return repository.tracked_files(), "that git tracks"
    if invocation.named_files:
        inside = (path for path in invocation.named_files if path.is_relative_to(root))
        selected, scope = {path.relative_to(root).as_posix() for path in inside}, "by name"
    else:
        selected = repository.changed_files(since.commit)
        scope = f"changed since {since.name}"
    if options.dependents and selected:
        tracked = [file for file in repository.tracked_files() if (root / file).is_file()]
        return selected | dependents.find(root, selected, tracked), f"{scope}, with dependents"
    return selected, scope


def _file_arguments(invocation: Invocation, selected: Collection[str]) -> list[str]:
    """Return paths relative to pylint's folder: named files first, then the rest in git's order."""
    paths = (invocation.repository.root / file for file in sorted(selected))
    below = (path for path in paths if path.is_relative_to(invocation.folder) and path.is_file())
    return list(dict.fromkeys(map(invocation.relative, (*invocation.named_files, *below))))
