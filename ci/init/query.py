"""Run `bazel query` on a project that has no config or lock file yet."""

import re
from collections.abc import Collection, Iterable

from wheelyard.bazel import output
from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.locked import Bazel
from wheelyard.ci.init import targets
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets
from wheelyard.core import console, files
from wheelyard.core.config import Config
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import PYTHONS, host_arch
from wheelyard.core.project import Project
from wheelyard.toolchains.lock import locking
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package.bazel_package import PACKAGE

_PARTIAL_SUCCESS = 3  # The exit status of a query that had errors under --keep_going.
_WITHOUT_BAZEL = "To read only the BUILD files, pass --no-bazel."
_LOAD_ERROR = re.compile(r"(?:error loading package '|package contains errors: )([^'@:\n]*)[':\n]")


def load_targets(sources: Sources, pip_hubs: Collection[str]) -> Targets:
    """Query the project's rules. pip repositories are skipped: loading one installs its package."""
    config = Config(pythons=PYTHONS[:1], platforms=(f"manylinux_2_17_{host_arch()}",))
    project = Project(sources.root, config, None, None)
    tools = LockedTools(project.distributions[0], locking.pins_for_bazel(project))
    bazel = Bazel(project.distributions[0], tools, ())
    job = Invocation(config.matrix[0], None, project.logs("init"))
    tools.install(bazel.needs())
    files.make_output_folder(project.artifacts)
    found, errors = Targets(is_queried=True), list[str]()

    with console.step("Query Bazel for targets") as step:

        def query(patterns: Iterable[str]) -> list[Rule]:
            options = [f"--config={PACKAGE}", "--keep_going", "--output=xml", "--noimplicit_deps"]
            options.append("--lockfile_mode=off")
            # Bazel joins the words again. As one argument, the expression could be too long.
            words = " + ".join(f'"{one}"' for one in sorted(patterns)).split(" ")
            status = bazel.run_plain(["query", *options, "--", *words], job, step)
            log = job.log.read_text(encoding="utf-8")
            found.broken_packages |= set(_LOAD_ERROR.findall(log))
            is_answer = status in (0, _PARTIAL_SUCCESS)
            xml = job.stdout.read_bytes() if is_answer else b""
            rules = list(targets.parse_query_xml(xml, bazel.launcher.decode))
            if status and not (is_answer and (rules or found.rules)):
                advice = f"Nothing was written. The whole log is {job.log}\n{_WITHOUT_BAZEL}"
                raise BuildError(f"cannot query Bazel: {output.excerpt(job.log)}", advice)
            if status:
                errors.append(_first_cause(log))
            return rules

        pending, queried = {sources.target_pattern}, {f"//{PACKAGE}:all"}
        while pending:
            found.add(rule for rule in query(pending) if not rule.label.startswith(f"//{PACKAGE}:"))
            queried |= pending | _package_patterns(found.rules)
            inputs = (label for rule in found.rules.values() for label in rule.inputs)
            pending = _package_patterns(one for one in inputs if one.startswith("//")) - queried
        found.error = "".join(errors[:1])
        tests = (rule for rule in found.below(sources.folder) if rule.is_test)
        external = targets.external_labels(found.closure(tests))
        if external := {label for label in external if not is_pip_label(label, pip_hubs)}:
            loaded = {_repository(rule.label) for rule in query(_package_patterns(external))}
            found.missing_labels = {label for label in external if _repository(label) not in loaded}
        if found.missing_labels:
            found.error = "".join(errors[:1]) or "it has no such repository."
        step.failed = bool(found.error)
    return found


def _first_cause(log: str) -> str:
    """Without this machine's paths, as it goes into the config."""
    found = re.search(r"(?m)^Error in .*", log) or re.search(r"(?m)^ERROR: .*", log)
    return re.sub(r"(?<=: )/[^:]*/", "", found[0] if found else "").rstrip(".: ") + "."


def is_pip_label(label: str, pip_hubs: Collection[str]) -> bool:
    """Whether a label is in a pip hub, or in one of its `HUB_PACKAGE` repositories."""
    repository = re.split(r"[+~]", _repository(label))[-1]
    return any(repository == hub or repository.startswith(f"{hub}_") for hub in pip_hubs)


def _package_patterns(labels: Iterable[str]) -> set[str]:
    return {f"{label.partition(':')[0]}:all" for label in labels}


def _repository(label: str) -> str:
    return label.partition("//")[0].lstrip("@")
