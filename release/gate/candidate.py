"""A release on its way through the gate, from local files or from another destination."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from wheelyard.release.compare.changes import Comparison
from wheelyard.release.compare.inputs import Input
from wheelyard.release.dist.files import DistFile, identify, release_of
from wheelyard.release.dist.record import Record
from wheelyard.release.publish import bundle
from wheelyard.release.publish.bundle import Bundle
from wheelyard.release.publish.catalog import baseline, manifest
from wheelyard.release.publish.catalog.model import Release
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage.interface import Storage
from wheelyard.release.publish.symbols import stage as symbols


@dataclass(frozen=True)
class Candidate:
    """One version's files. A stored one keeps its manifest, so it ignores a new comparison."""

    records: Sequence[Record]
    wheels: Sequence[Input]
    bundle: Callable[[Comparison | None], Bundle]
    debug_files: Callable[[Publisher], symbols.DebugFiles]

    @classmethod
    def of_files(cls, dist_files: Sequence[DistFile]) -> "Candidate":
        return cls(
            [one.record for one in dist_files],
            [Input.of(one) for one in dist_files if one.is_wheel],
            partial(bundle.make, dist_files),
            lambda publisher: symbols.of_wheels(publisher, dist_files),
        )

    @classmethod
    def of_stored(cls, storage: Storage, release: Release) -> "Candidate":
        stored = bundle.of_stored(storage, release)  # It refuses a missing or changed file.
        described = manifest.read(storage, release.version)
        return cls(
            [file.as_record() for file in (described.files if described else ())],
            baseline.wheels_of(storage, release),
            lambda _: stored,
            lambda publisher: symbols.of_stored(publisher, storage, release),
        )

    @property
    def version(self) -> Version:
        return release_of(identify(self.records[0].wheel)[1], self.records[0].variant)
