"""From a task's options to its report."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from wheelyard.ci.lint import base, baseline, cache, changes, dependents
from wheelyard.ci.lint.analysis import Analyser
from wheelyard.ci.lint.report import Report
from wheelyard.ci.lint.setting import Setting
from wheelyard.core import cores
from wheelyard.core.errors import UsageError


@dataclass(frozen=True)
class Options:
    """With `jobs` 0, each core gets a worker."""

    base: str | None
    everything: bool
    dependents: bool
    new_only: bool
    jobs: int
    use_cache: bool


def run(setting: Setting, options: Options) -> Report:
    if options.everything and setting.named_files:
        raise UsageError("--all does not go with named files")
    needs_base = options.new_only or not (options.everything or setting.named_files)
    start = base.choose(setting.repository, options.base) if needs_base else base.NOTHING
    chosen, scope = _choose(setting, options, start)
    if not (files := _files(setting, chosen)):
        return Report(setting, scope)
    home = cache.home_for(setting) if options.use_cache else None
    analyser = Analyser(setting, options.jobs or cores.usable(), home)
    analysis = analyser.run(files)
    if not (options.new_only and start.commit and analysis.findings):
        return Report(setting, scope, analysis)
    new = baseline.new_findings(analyser, analysis, start.commit)
    return Report(
        setting, scope, replace(analysis, findings=new), len(analysis.findings) - len(new)
    )


def _choose(setting: Setting, options: Options, start: base.Base) -> tuple[set[str], str]:
    """Paths from the repository's root, and how to describe them."""
    repository, root = setting.repository, setting.repository.root
    if options.everything:
        return changes.tracked(repository), "that git tracks"
    if setting.named_files:
        inside = (path for path in setting.named_files if path.is_relative_to(root))
        chosen, scope = {path.relative_to(root).as_posix() for path in inside}, "by name"
    else:
        chosen, scope = changes.changed(repository, start.commit), f"changed since {start.name}"
    if options.dependents and chosen:
        others = [file for file in changes.tracked(repository) if (root / file).is_file()]
        return chosen | dependents.find(root, chosen, others), f"{scope}, with dependents"
    return chosen, scope


def _files(setting: Setting, chosen: Collection[str]) -> list[str]:
    """In git's order, after any that were named, as pylint's folder sees them."""
    paths = (setting.repository.root / file for file in sorted(chosen))
    below = (path for path in paths if path.is_relative_to(setting.folder) and path.is_file())
    return list(dict.fromkeys(map(setting.relative, (*setting.named_files, *below))))
