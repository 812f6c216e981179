"""Compare two releases: pair their wheels, read them, and judge the differences."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from wheelyard.core import threads
from wheelyard.core.config_tables import Api
from wheelyard.core.errors import CheckError, PublishError, UsageError
from wheelyard.release.compare import c_api, contents, losses, python_api, rules, support
from wheelyard.release.compare.changes import Change, Comparison, Findings, Kind, NotRun
from wheelyard.release.compare.contents import Contents, Modules
from wheelyard.release.compare.inputs import Input
from wheelyard.release.dist import files as dist_files

# It needs a version, so that a mistyped folder is never looked up as a stranger's package.
_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]* *([<>]|[=~!]=)[\w .*,+<>=~!]+")


def compare_paths(old: Path, new: Path, settings: Api) -> Comparison:
    """`old` may also be a requirement. This also lists what was lost, besides the API."""
    wheels = _wheels_at(new)
    with tempfile.TemporaryDirectory(prefix="wheelyard-compare-") as folder:
        if old.exists() or not _REQUIREMENT.fullmatch(str(old)):
            earlier = _wheels_at(old)
        else:
            from wheelyard.release.compare import from_index  # The backend lacks `requests`.

            earlier = from_index.wheels_of(str(old), Path(folder))
        return _judge(_Releases(settings.exclude, with_losses=True), earlier, wheels, settings)


def compare(
    old: Sequence[Input], new: Sequence[Input], settings: Api, unbuilt: Sequence[Input] = ()
) -> Comparison:
    """`unbuilt` is the rest of the new release's matrix. Only its tags are used."""
    return _judge(_Releases(settings.exclude), old, new, settings, unbuilt)


def _wheels_at(path: Path) -> list[Input]:
    wheels = dist_files.with_variants(dist_files.find(path, wheels_only=True))
    if len(versions := sorted({wheel.release for wheel in wheels})) > 1:
        problem = f"{path} holds several versions: {', '.join(map(str, versions))}"
        raise UsageError(problem, "Name a wheel, or a folder that holds one release.")
    return list(map(Input.of, wheels))


def _judge(
    releases: "_Releases",
    old: Sequence[Input],
    new: Sequence[Input],
    settings: Api,
    unbuilt: Sequence[Input] = (),
) -> Comparison:
    findings = list(releases.compare_variants(old, new, unbuilt))
    result = rules.judge(old[0].version, new[0].version, findings, settings.allow)
    # An entry may be for a wheel that is not here.
    return replace(result, stale=()) if unbuilt else result


def pairs(old: Sequence[Input], new: Sequence[Input]) -> list[tuple[Input, Input]]:
    """Match each new wheel with the old ones whose users get it, one for each platform."""
    candidates = [(one, other) for other in new for one in old]
    on_platform = [pair for pair in candidates if pair[0].shares_platform(pair[1])]
    on_platform.sort(key=lambda pair: (pair[0].tags != pair[1].tags, pair[0].name, pair[1].name))
    chosen: dict[tuple[str, frozenset[str]], tuple[Input, Input]] = {}
    for one, other in on_platform:
        if one.pythons & other.pythons:
            chosen.setdefault((other.name, frozenset(one.platforms)), (one, other))
    for one, other in on_platform:  # A platform whose Pythons have all changed.
        if all(platforms != set(one.platforms) for _, platforms in chosen):
            chosen[other.name, frozenset(one.platforms)] = one, other
    return list(chosen.values()) or candidates[:1]


class _Releases:
    """Reads each wheel once, and compares each set of Python sources once."""

    def __init__(self, exclude: Sequence[str], *, with_losses: bool = False) -> None:
        self._exclude, self._with_losses = exclude, with_losses
        self._reported: list[Change] = []
        self._old: Sequence[Input] = ()
        self._new: Sequence[Input] = ()
        self._read: dict[Input, Contents | Change] = {}
        self._pool: dict[bytes, bytes] = {}
        self._compared: list[tuple[Modules, ...]] = []

    def compare_variants(
        self, old: Sequence[Input], new: Sequence[Input], unbuilt: Sequence[Input]
    ) -> Findings:
        """Compare what each index serves: `simple/`, which is "" here, and each variant's."""
        before, after, done = _by_index(old), _by_index([*new, *unbuilt]), []
        if len(old) == len(new) == 1 and not unbuilt:  # Two wheels were named.
            before, after = {"": list(old)}, {"": list(new)}
        for label in sorted(before.keys() | after.keys()):
            if label not in before or label not in after:
                kind = Kind.VARIANT_REMOVED if label in before else Kind.VARIANT_ADDED
                yield Change.of(kind, label or "default")
            elif (before[label], after[label]) not in done:
                done.append((before[label], after[label]))
                self._old, self._new = before[label], [one for one in after[label] if one in new]
                for found in self._compare([one for one in after[label] if one in unbuilt]):
                    if isinstance(found, Change) and label:
                        found = replace(found, distribution=f"{found.distribution}+{label}")
                    yield found
        for wheel in (*new, *(() if unbuilt else old)):  # Unpaired ones too.
            if not wheel.is_from_index:
                self._contents(wheel)
        for wheel, read in self._read.items():
            if isinstance(read, Change):
                yield replace(read, distribution=wheel.project)

    def _compare(self, unbuilt: Sequence[Input]) -> Findings:
        before, after = _by_project(self._old), _by_project([*self._new, *unbuilt])
        for name in sorted(before.keys() | after.keys()):
            found: Findings
            if name in before and name in after:
                built = [one for one in after[name] if one in self._new]
                found = self._compare_distribution(before[name], after[name], built)
            else:
                kind = Kind.DISTRIBUTION_REMOVED if name in before else Kind.DISTRIBUTION_ADDED
                found = iter([Change.of(kind, name)])
            yield from _within(name, found)
        if len(before) == len(after) == 1 and before.keys() != after.keys():  # It was renamed.
            renamed = self._compare_distribution(self._old, [*self._new, *unbuilt], self._new)
            yield from _within(min(after), renamed)

    def _compare_distribution(
        self, old: Sequence[Input], planned: Sequence[Input], built: Sequence[Input]
    ) -> Findings:
        yield from support.compare_targets(old, planned)
        if not built:
            yield NotRun(old[0].project, "no wheel was built here")
        for pair in pairs(old, built):
            first, second = threads.parallel_map(self._contents, pair, 2)
            if first and second:
                yield from (found := list(self._compare_pair(*pair, first, second)))
                self._reported += [one for one in found if isinstance(one, Change)]
                if self._with_losses:
                    lost = losses.compare(first.inventory, second.inventory, self._reported)
                    yield from (o for o in lost if not rules.is_excluded(o.subject, self._exclude))

    def _compare_pair(self, old: Input, new: Input, before: Contents, after: Contents) -> Findings:
        was = before.with_required(self._required(old, before, self._old))
        now = after.with_required(self._required(new, after, self._new))
        yield from support.compare_metadata(before, after, now)
        yield from support.compare_cpus(old, new)
        yield from support.compare_gpus(old, new, before, after)
        if old.shares_platform(new):
            for found in c_api.compare_libraries(before, after, now):
                library = found.subject.partition(":")[0]
                if not rules.is_excluded(library, self._exclude):
                    yield found
        elif before.libraries:
            yield NotRun(old.project, "libraries of different platforms are not compared")
        yield from c_api.compare_headers(before, after, now, self._exclude)
        modules = before.modules, after.modules, was.modules, now.modules
        if modules not in self._compared:
            self._compared.append(modules)
            try:
                yield from python_api.compare(modules[:2], modules[2:], self._exclude)
            except RecursionError:
                yield Change.of(Kind.UNREADABLE, new.name, "its imports or bases nest too deeply")

    def _required(self, wheel: Input, own: Contents, release: Sequence[Input]) -> list[Contents]:
        siblings, found, waiting = _by_project(release), [], sorted(own.requires)
        del siblings[wheel.project]
        while waiting:
            wheels = siblings.pop(waiting.pop(0), None)
            if wheels and (read := self._contents(pairs(wheels, [wheel])[0][0])):
                found.append(read)
                waiting += sorted(read.requires)
        return found

    def _contents(self, wheel: Input) -> Contents | None:
        if wheel not in self._read:
            try:
                with wheel.fetch() as path:
                    self._read[wheel] = contents.read(path, wheel.compiled_modules, self._pool)
            except (CheckError, PublishError) as error:
                self._read[wheel] = Change.of(Kind.UNREADABLE, wheel.name, str(error))
        read = self._read[wheel]
        return read if isinstance(read, Contents) else None


def _by_index(wheels: Sequence[Input]) -> dict[str, list[Input]]:
    found: dict[str, list[Input]] = {}
    for wheel in wheels:
        for label in {wheel.variant, *([""] if wheel.is_unlabelled else [])}:
            found.setdefault(label, []).append(wheel)
    return found


def _by_project(wheels: Sequence[Input]) -> dict[str, list[Input]]:
    found: dict[str, list[Input]] = {}
    for wheel in wheels:
        found.setdefault(wheel.project, []).append(wheel)
    return found


def _within(distribution: str, findings: Findings) -> Iterator[Change | NotRun]:
    for one in findings:
        yield replace(one, distribution=distribution) if isinstance(one, Change) else one
