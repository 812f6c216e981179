"""How a project comes to a wheel: by its own target, else its setup.py, else by `files`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from wheelyard.ci.init import extensions, layout, wheel_targets
from wheelyard.ci.init.stated import Stated
from wheelyard.ci.init.targets import Rule, Targets


@dataclass(frozen=True)
class Findings:
    """What follows from the project's files and rules."""

    stated: Stated
    targets: Targets

    @cached_property
    def libraries(self) -> Sequence[extensions.Library]:
        return list(extensions.libraries(self.stated.sources, self.targets))

    @cached_property
    def wheels(self) -> wheel_targets.WheelTargets:
        stated = self.stated
        return wheel_targets.find(stated.sources, self.targets, self.libraries, stated.distribution)

    @cached_property
    def layout(self) -> layout.Layout:
        stated = self.stated
        return layout.of(stated.sources, self.targets, self.libraries, stated.distribution)

    @property
    def target(self) -> Rule | None:
        return next(iter(self.wheels.useful), None)

    @property
    def by_setup(self) -> bool:
        return not self.target and self.stated.setup_runs_bazel

    @property
    def has_wheel(self) -> bool:
        return bool(self.target or self.by_setup or self.layout.files)

    @cached_property
    def closure(self) -> Sequence[Rule]:
        """The rules that the wheel is made from. Without a wheel, all of the project's."""
        if self.target:
            return self.targets.closure([self.target])
        if not self.has_wheel:
            return self.targets.closure(self.targets.below(self.stated.sources.folder))
        libraries = self.libraries if self.by_setup else self.layout.libraries
        return self.targets.closure(one.rule for one in libraries)
