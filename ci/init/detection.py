"""Detect how a project builds its wheel: with a Bazel target, else setup.py, else `files`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wheelyard.ci.init import extensions, layout, wheel_targets
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets


@dataclass(frozen=True)
class Detection:
    """A project's files, settings and Bazel targets, and what is derived from them."""

    sources: Sources
    settings: ProjectFiles
    targets: Targets

    @cached_property
    def libraries(self) -> Sequence[extensions.Library]:
        return list(extensions.find_libraries(self.sources, self.targets))

    @cached_property
    def wheel_targets(self) -> wheel_targets.WheelTargets:
        return wheel_targets.find(self.sources, self.targets, self.libraries, self.settings.name)

    @cached_property
    def layout(self) -> layout.Layout:
        return layout.plan(self.sources, self.targets, self.libraries, self.settings.name)

    @property
    def wheel_target(self) -> Rule | None:
        return self.wheel_targets.complete[0] if self.wheel_targets.complete else None

    @property
    def uses_setup_py(self) -> bool:
        return not self.wheel_target and self.settings.setup_runs_bazel

    @property
    def has_wheel(self) -> bool:
        return bool(self.wheel_target or self.uses_setup_py or self.layout.files)

    @cached_property
    def closure(self) -> Sequence[Rule]:
        """The rules that the wheel is built from, or all of the project's if it has no wheel."""
        if self.wheel_target:
            return self.targets.closure([self.wheel_target])
        if not self.has_wheel:
            return self.targets.closure(self.targets.below(self.sources.folder))
        libraries = self.libraries if self.uses_setup_py else self.layout.libraries
        return self.targets.closure(library.rule for library in libraries)
