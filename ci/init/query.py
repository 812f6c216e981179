"""Asks Bazel for a project's rules, before the project has a config or a lock file."""

import re
from collections.abc import Collection, Iterable

from wheelyard.bazel import output
from wheelyard.bazel.job import Job
from wheelyard.bazel.runner import Bazel
from wheelyard.ci.init import targets
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets
from wheelyard.core import console, files
from wheelyard.core.config import Config
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import PYTHONS, host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains import locking
from wheelyard.toolchains.bazel_package import PACKAGE
from wheelyard.toolchains.store import Store

_PARTIAL = 3
_BROKEN = re.compile(r"(?:error loading package '|package contains errors: )([^'@:\n]*)[':\n]")


def ask(sources: Sources, pip_hubs: Collection[str]) -> Targets:
    """pip's repositories are left alone, because to load one is to install its package."""
    config = Config(pythons=PYTHONS[:1], platforms=(f"manylinux_2_17_{host_arch()}",))
    project = Project(sources.root, config, None, None)
    store = Store(project, pins=locking.pins_for_bazel(project))
    bazel = Bazel(project.distributions[0], store, ())
    job = Job(config.matrix[0], None, project.logs("init"))
    store.install(bazel.needs())
    files.make_output_folder(project.artifacts)
    found = Targets(is_queried=True)

    with console.step("Ask Bazel for the targets") as step:

        def query(patterns: Iterable[str]) -> list[Rule]:
            options = [f"--config={PACKAGE}", "--keep_going", "--output=xml", "--noimplicit_deps"]
            if not bazel.launcher.is_before(7):
                options.append("--lockfile_mode=off")
            words = " + ".join(f'"{one}"' for one in sorted(patterns)).split(" ")
            status = bazel.run_plain(["query", *options, "--", *words], job, step)
            if status not in (0, _PARTIAL):
                raise BuildError(output.excerpt(job.log), f"The whole log is {job.log}")
            found.broken_packages |= set(_BROKEN.findall(job.log.read_text(encoding="utf-8")))
            return list(targets.from_query(job.stdout.read_bytes()))

        pending, asked = {"//" + "/".join([*sources.folder.parts, "..."])}, {f"//{PACKAGE}:all"}
        while pending:
            found.add(rule for rule in query(pending) if not rule.label.startswith(f"//{PACKAGE}:"))
            asked |= pending | {f"{label.partition(':')[0]}:all" for label in found.rules}
            inputs = (label for rule in found.rules.values() for label in rule.inputs)
            pending = {
                f"{one.partition(':')[0]}:all" for one in inputs if one.startswith("//")
            } - asked
        tests = (rule for rule in found.below(sources.folder) if rule.kind.endswith("_test"))
        outside = targets.outside_labels(found.closure(tests))
        if outside := {label for label in outside if not is_of_pip(label, pip_hubs)}:
            loaded = {
                _repository(rule.label)
                for rule in query({f"{one.partition(':')[0]}:all" for one in outside})
            }
            found.missing = {label for label in outside if _repository(label) not in loaded}
    return found


def is_of_pip(label: str, pip_hubs: Collection[str]) -> bool:
    """A hub's name is also the start of each package's repository."""
    repository = re.split(r"[+~]", _repository(label))[-1]
    return any(repository == hub or repository.startswith(f"{hub}_") for hub in pip_hubs)


def _repository(label: str) -> str:
    return label.partition("//")[0].lstrip("@")
