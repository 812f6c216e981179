"""The kinds of change, and the result of a comparison. Both appear in JSON and in manifests."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

import msgspec

from wheelyard.release.dist.record import Status

_MAX_SUMMARISED, _MAX_LINE = 20, 300


class Kind(StrEnum):
    """A kind of change. Each has a row in docs/reference/compare.md."""

    MODULE_REMOVED = "module-removed"
    NAME_REMOVED = "name-removed"
    NAME_UNEXPORTED = "name-unexported"
    STUB_REMOVED = "stub-removed"
    KIND_CHANGED = "kind-changed"
    BASE_REMOVED = "base-removed"
    PARAMETER_REMOVED = "parameter-removed"
    PARAMETER_REQUIRED = "parameter-required"
    PARAMETER_MOVED = "parameter-moved"
    PARAMETER_KIND_CHANGED = "parameter-kind-changed"
    DEFAULT_CHANGED = "default-changed"
    LIBRARY_REMOVED = "library-removed"
    SONAME_CHANGED = "soname-changed"
    SYMBOL_REMOVED = "symbol-removed"
    HEADER_REMOVED = "header-removed"
    DISTRIBUTION_REMOVED = "distribution-removed"
    VARIANT_REMOVED = "variant-removed"
    PYTHON_REMOVED = "python-removed"
    PLATFORM_REMOVED = "platform-removed"
    GPU_ARCH_REMOVED = "gpu-arch-removed"
    EXTRA_REMOVED = "extra-removed"
    SCRIPT_REMOVED = "script-removed"
    GLIBC_RAISED = "glibc-raised"
    CPU_RAISED = "cpu-raised"
    CUDA_RAISED = "cuda-raised"
    UNREADABLE = "unreadable"
    FILE_LOST = "file-lost"
    LICENSE_LOST = "license-lost"
    METADATA_LOST = "metadata-lost"
    MODULE_ADDED = "module-added"
    NAME_ADDED = "name-added"
    PARAMETER_ADDED = "parameter-added"
    LIBRARY_ADDED = "library-added"
    SYMBOL_ADDED = "symbol-added"
    HEADER_ADDED = "header-added"
    DISTRIBUTION_ADDED = "distribution-added"
    VARIANT_ADDED = "variant-added"
    PYTHON_ADDED = "python-added"
    PLATFORM_ADDED = "platform-added"
    GPU_ARCH_ADDED = "gpu-arch-added"
    EXTRA_ADDED = "extra-added"
    SCRIPT_ADDED = "script-added"

    @property
    def is_break(self) -> bool:
        return not self.endswith(("-added", "-lost"))


class Change(msgspec.Struct, frozen=True):
    """One difference. `kind` is text, so that a later release's kinds can be read."""

    kind: str
    subject: str
    detail: str = ""
    distribution: str = ""
    breaks: bool = False
    accepted: bool = False
    """`api.allow` names it."""

    @classmethod
    def of(cls, kind: Kind, subject: str, detail: str = "") -> "Change":
        return cls(kind.value, subject, detail, breaks=kind.is_break)

    def in_doubt(self, reason: str) -> "Change":
        """The same change, which is listed but does not count as a break."""
        if not self.breaks:
            return self
        detail = "; ".join(filter(None, [self.detail, reason]))
        return msgspec.structs.replace(self, detail=detail, breaks=False)

    @property
    def name(self) -> str:
        """What `api.allow` calls it."""
        return f"{self.kind}:{self.subject}"

    def describe(self, *, with_distribution: bool = False) -> str:
        notes = [self.detail, "accepted" if self.accepted else ""]
        if with_distribution:
            notes.insert(0, f"in {self.distribution}")
        text = "; ".join(filter(None, notes))
        # A file's name may hold a line break.
        return " ".join((f"{self.name} ({text})" if text else self.name).split())


class NotRun(msgspec.Struct, frozen=True):
    """Something that could not be compared, and why."""

    subject: str
    reason: str


Findings = Iterator[Change | NotRun]


class Summary(msgspec.Struct, frozen=True):
    """The start of a comparison, as the catalog keeps it for a version's page."""

    detail: str
    lines: tuple[str, ...]
    more: int


class Comparison(msgspec.Struct, frozen=True):
    """Breaks come first in `changes`. `old` is None if nothing was compared."""

    status: Status
    detail: str
    old: str | None = None
    new: str | None = None
    changes: tuple[Change, ...] = ()
    not_run: tuple[NotRun, ...] = ()
    stale: tuple[str, ...] = ()
    """The entries of `api.allow` that match no break."""

    @classmethod
    def skipped(cls, reason: str) -> "Comparison":
        return cls(Status.NOT_RUN, reason)

    @property
    def breaks(self) -> list[Change]:
        return [change for change in self.changes if change.breaks]

    def describe(self, changes: Sequence[Change]) -> list[str]:
        several = len({change.distribution for change in self.changes}) > 1
        return [change.describe(with_distribution=several) for change in changes]

    def summary(self) -> Summary:
        lines = (line[:_MAX_LINE] for line in self.describe(self.changes[:_MAX_SUMMARISED]))
        return Summary(self.detail, tuple(lines), max(0, len(self.changes) - _MAX_SUMMARISED))

    def describe_not_run(self, most: int) -> list[str]:
        """One line for each reason, with at most `most` subjects."""
        subjects: dict[str, list[str]] = {}
        for one in self.not_run:
            subjects.setdefault(one.reason, []).append(one.subject)
        return [
            f"{reason}: {' '.join(', '.join(names[:most]).split())}"
            + (f" and {len(names) - most} more" if len(names) > most else "")
            for reason, names in subjects.items()
        ]
