"""Compare every input of a build with the commit, and note each one that the commit lacks.

The build reports what it reads. Whatever is not in the commit, in wheelyard's cache or generated
by the project's own commands makes the release dirty, and the gate keeps it on this machine.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

from wheelyard.bazel import flags as bazel_flags
from wheelyard.bazel import workspace_files
from wheelyard.bazel.flags import Flag
from wheelyard.bazel.inputs import Inputs
from wheelyard.bazel.tracer import Tracer
from wheelyard.core import files, git, secrets
from wheelyard.core.checkout import Checkout, Difference
from wheelyard.core.errors import BuildError
from wheelyard.core.project import Project
from wheelyard.release.provenance import copies
from wheelyard.release.provenance.generated import Generated
from wheelyard.release.provenance.origin import NO_COMMIT, Origin
from wheelyard.release.provenance.paths import Resolver, in_cache, is_in_destination, named_in
from wheelyard.release.provenance.rewrites import Rewrites


class Strictness(IntEnum):
    """What stops a task."""

    TESTS = 0
    """Nothing, as no wheel is made."""
    WHEELS = 1
    """An input that changes while the task runs, or an LFS pointer in a wheel's inputs."""
    CLEAN = 2
    """Also any input that the commit does not have."""


class Ledger(Tracer):  # pylint: disable=too-many-instance-attributes
    """The inputs of one task."""

    def __init__(
        self,
        project: Project,
        checkout: Checkout | None,
        outputs: Sequence[Path] = (),
        strictness: Strictness = Strictness.WHEELS,
    ) -> None:
        """`outputs` are folders of wheels, which do not make the checkout dirty."""
        self._project, self.checkout, self._outputs = project, checkout, outputs
        self._strictness = strictness
        files.make_output_folder(project.artifacts)
        self._resolver = Resolver()
        self._is_ours = in_cache(checkout.top if checkout else project.workspace)
        self._dirty: dict[object, str] = {} if checkout else {None: NO_COMMIT}
        self._read: dict[Path, int] = {}
        """The ctime of each input when it was compared."""
        self._pointers: set[Path] = set()
        self._rewrites = Rewrites(project.workspace)
        self._bazel_links_inputs = False
        self._started = files.now(project.artifacts)
        written = Generated(project, None)
        for path, change in (
            checkout.changes(project.checkout, outputs) if checkout else {}
        ).items():
            # Our own files count only if the build reads them.
            is_output = written.was_written(path) or is_in_destination(path)
            if change != Difference.UNTRACKED or not is_output:
                self._note(path, change)
        self._generated = Generated(project, None if self._dirty else self.origin.commit)
        self._stop_if_dirty()

    @property
    def origin(self) -> Origin:
        return Origin.of(self.checkout.commit if self.checkout else None, self._dirty.values())

    def add_flags(self, flags: Sequence[Flag], own: Path, variables: Collection[str]) -> None:
        shared: dict[str, str] = {}
        for flag in flags:
            self._bazel_links_inputs |= flag.name == "experimental_use_hermetic_linux_sandbox"
            personal = [one for one in flag.sources if one != own and not self._is_shared(one)]
            if not personal:
                shared[flag.name] = flag.text
            elif not (flag.is_neutral or shared.get(flag.name) == flag.text):
                where = self._name(personal[0]) if personal[0] else "the command line"
                text = secrets.redact_argument(flag.text)
                self._dirty[flag.text] = (
                    f"{text} in {where} can change what Bazel builds or tests. "
                    "Remove it, or commit it in .bazelrc or bazel-flags"
                )
            name = flag.variable if "=" not in flag.value and not flag.is_neutral else None
            if name and name not in variables and bazel_flags.shapes_builds(name):
                self._dirty[name] = (
                    f"{flag.text} passes this machine's ${name} to the build. "
                    "Unset it, or give it a value in the config's `env`"
                )
        sources = {one for flag in flags for one in flag.sources if one and one != own}
        values = (one.value for one in flags if one.sources[0] != own and not one.is_neutral)
        named = named_in(values, self._project.workspace, self._project)
        self.add_inputs(Inputs({one for one in sources if self._is_shared(one)} | named))

    def add_command(self, words: Sequence[str]) -> None:
        self.add_inputs(Inputs(named_in(words, self._project.root, self._project)))

    def add_inputs(self, inputs: Inputs) -> None:
        self._dirty |= {line: secrets.redact(line) for line in inputs.unfixed}
        paths = list(self._resolver.files_of(inputs.files))
        written = [path for path in paths if self._generated.is_from_script(path)]
        for path in paths:
            self._require_unchanged(path)
            self._compare(path)
            if path in self._pointers and self._strictness and not inputs.are_of_tests:
                raise BuildError(f"{self._dirty[path]}.", "Nothing was kept or published.")
        self._add_absent(inputs.files)
        self._add_copied_by_script(written)
        self._generated.save()
        self._stop_if_dirty()

    def add_folders(self, folders: Iterable[Path], *, for_sdist: bool = False) -> None:
        """Note what the commit has in these folders and the checkout lacks."""
        for folder in map(Path.resolve, folders) if self.checkout else ():
            assert self.checkout
            absent = {path for path in self.checkout.absent if path.is_relative_to(folder)}
            for path in absent - (git.export_ignored(folder, absent) if for_sdist else set()):
                self._note(path, Difference.ABSENT)
            for path in set(self.checkout.files_below(folder)) - absent:
                if not os.path.lexists(path):
                    self._note(path, Difference.DELETED)
        self._stop_if_dirty()

    def generated(self, paths: Iterable[Path]) -> set[Path]:
        found = {path for path in paths if self._generated.has(path.resolve())}
        for path in found:  # Next time, the script may skip a file that exists.
            self._generated.remember(path.resolve())
        self._generated.save()
        return found

    @contextmanager
    def before_build(self) -> Iterator[None]:
        configs = (one.config for one in self._project.distributions)
        names = (name for config in configs for name in config.files.values())
        listed = {(self._project.root / name).resolve() for name in names}
        local = (one for one in listed if not (self.checkout and self.checkout.has(one)))
        with self._generated.by_before_build(local):
            yield

    @contextmanager
    def command(self) -> Iterator[None]:
        root = self._project.root
        self.add_folders([root])
        committed = self.checkout.files_below(root) if self.checkout else []
        for path in self._resolver.files_of(committed):
            was_read = path in self._read
            self._compare(path)
            if not was_read:  # It may never be read, and the command may rewrite it.
                self._read.pop(path, None)
        for path in self._rewrites.paths:
            self._require_unchanged(path)
            self._compare(path)
        self._stop_if_dirty()
        with self._generated.by_command(), self._rewrites.by_command():
            yield

    def end_command(self) -> None:
        self._rewrites.undo()

    def add_packed(self, members: Iterable[Path], bin_folders: Sequence[Path]) -> None:
        if self.checkout:
            others = self._uncommitted()
            for path in copies.sources_of(
                members, others, self.checkout, bin_folders, self._generated.has
            ):
                self._note(path, Difference.UNTRACKED)
        self._stop_if_dirty()

    def as_at_start(self, path: Path) -> bytes:
        """The content of a file that the build itself may rewrite."""
        is_committed = self.checkout and self.checkout.has(path) and path not in self._dirty
        return self.checkout.read(path) if self.checkout and is_committed else path.read_bytes()

    def finish(self) -> Origin:
        """Call this when the last file has been read."""
        for path in list(self._read):
            self._require_unchanged(path)
        if self.checkout:
            # A rule may have read a file that it did not declare. Bazel itself updates its lock.
            for path, difference in self.checkout.changes(self._project.checkout).items():
                if self.checkout.has(path) and path.name != workspace_files.MODULE_LOCK:
                    self._note(path, difference)
        self._stop_if_dirty()
        return self.origin

    def _uncommitted(self) -> list[Path]:
        assert self.checkout
        skipped = (*self._outputs, self._project.artifacts, files.cache_folder())
        return copies.uncommitted(self.checkout, self._project.checkout, skipped)

    def _add_copied_by_script(self, written: Sequence[Path]) -> None:
        """A copy of a local file is not generated. setuptools keeps stale copies in build/."""
        if written and (checkout := self.checkout):
            older = (path for path in self._uncommitted() if not self._generated.has(path))
            local = [path for path in older if "build" not in path.relative_to(checkout.top).parts]
            for path in copies.sources_of(written, local, checkout, (), lambda _: False):
                self._note(path, Difference.UNTRACKED)
                self._generated.forget()

    def _is_shared(self, bazelrc: Path | None) -> bool:
        """Whether everyone who builds the commit has the file."""
        if bazelrc is None:
            return False
        if self.checkout is None:
            return bazelrc.is_relative_to(self._project.workspace)
        path = bazelrc.resolve()
        return self.checkout.has(path) or self._generated.has(path)

    def _require_unchanged(self, path: Path) -> None:
        """An edit that was undone counts too, since the build may have read it."""
        changed, is_tracked = files.ctime(path), bool(self.checkout and self.checkout.has(path))
        if self._strictness == Strictness.TESTS or self._is_ours(path):
            return
        if self._generated.explains(path, is_tracked=is_tracked) or self._rewrites.explains(path):
            return
        if changed and self._bazel_links_inputs:  # A new hard link changes the ctime.
            changed = path.lstat().st_mtime_ns
        # A time in the future comes from a wrong clock.
        is_recent = changed and self._started < changed <= files.now(self._project.artifacts)
        if is_recent or (changed is None and path in self._read):
            raise BuildError(
                f"{self._name(path)} changed while wheelyard ran, "
                "so the tests and the wheels may not be of the same sources",
                "Nothing was kept or published. Run the command again. "
                "If the build itself writes the file, have it write a git-ignored one.",
            )

    def _compare(self, path: Path) -> None:
        changed = files.ctime(path)
        is_compared = changed is not None and self._read.get(path) == changed
        if is_compared or self._is_ours(path) or self._rewrites.explains(path):
            return
        if changed is not None:
            self._read[path] = changed
        if self.checkout is None:
            return
        if not self.checkout.has(path) and self._generated.has(path):
            self._generated.remember(path)
            self._read.pop(path, None)  # The command may also remove it.
        elif not (self.checkout.has(path) or path.is_relative_to(self.checkout.top)):
            if changed is not None and not path.is_symlink():
                problem = "is outside the repository. Commit a copy, or fetch it by its hash"
                self._dirty[path] = self._line(path, problem)
        elif difference := self.checkout.compare(path):
            self._note(path, difference)

    def _add_absent(self, read: Collection[Path]) -> None:
        """A glob() finds nothing in a folder that is not checked out."""
        if self.checkout is None:
            return
        for path in self.checkout.absent:
            candidates = (
                one / name for one in path.parents for name in workspace_files.BUILD_FILES
            )
            if next(filter(self.checkout.has, candidates), None) in read:
                self._note(path, Difference.ABSENT)

    def _note(self, path: Path, difference: Difference) -> None:
        line = self._line(path, difference.value)
        self._dirty.setdefault(path, line)
        if difference == Difference.LFS_POINTER:
            self._pointers.add(path)

    def _line(self, path: Path, problem: str) -> str:
        link = self._resolver.reached_by.get(path)
        way = f" (through the symlink {self._name(link)})" if link else ""
        return f"{self._name(path)}{way} {problem}"

    def _name(self, path: Path) -> str:
        top = self.checkout.top if self.checkout else self._project.root
        if path.is_relative_to(top):
            return str(path.relative_to(top))
        is_at_home = path.is_relative_to(Path.home())
        return f"~/{path.relative_to(Path.home())}" if is_at_home else str(path)

    def _stop_if_dirty(self) -> None:
        if self._strictness == Strictness.CLEAN:
            self.origin.require_clean()
