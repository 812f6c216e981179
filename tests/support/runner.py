"""A fake GitHub Actions runner. It runs the workflows' real commands, each job in a new folder.

Third-party actions are simulated by their effect on the disk. An unknown action is an error.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from support import cli, projects

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!=?|[A-Za-z_][\w.-]*\(?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}
_OUTPUT = re.compile(r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", re.DOTALL | re.MULTILINE)


def load(uses):
    """Load one of this repository's workflows or actions, by its path or its `uses` value."""
    path = projects.REPOSITORY / uses[uses.index(".github/") :].partition("@")[0]
    return yaml.safe_load((path / "action.yml" if path.is_dir() else path).read_bytes())


def triggers(workflow):
    return workflow[True]  # YAML reads the key `on` as True.


def outputs_in(path):
    return {name: line or lines for name, line, _, lines in _OUTPUT.findall(path.read_text())}


def evaluate(expression, contexts):
    def look_up(path):
        first, *keys = path.split(".")
        value = contexts[first]
        for key in keys:
            value = (value or {}).get(key, "")
        return value

    def translate(token):
        word = token[0]
        is_python = word.startswith("'") or word.endswith("(")
        return _OPERATORS.get(word) or (word if is_python else f"look_up({word!r})")

    names = {"look_up": look_up, "fromJSON": json.loads, "cancelled": lambda: False}
    names["failure"] = lambda: contexts["failed"]
    return eval(f"({_TOKEN.sub(translate, expression)})", names)


def _interpolate(value, contexts):
    if isinstance(value, dict):
        return {key: _interpolate(one, contexts) for key, one in value.items()}
    if not isinstance(value, str):
        return value
    if len(found := _EXPRESSION.findall(value)) == 1 and _EXPRESSION.fullmatch(value):
        return evaluate(found[0], contexts)
    return _EXPRESSION.sub(lambda match: str(evaluate(match[1], contexts)), value)


def _should_run(part, contexts, *, succeeded):
    condition = _EXPRESSION.sub(r"\1", part.get("if", "'always'"))
    has_status = "cancelled()" in condition or "failure()" in condition
    return (succeeded or has_status) and evaluate(condition, contexts | {"failed": not succeeded})


def _resolve_inputs(declared, given):
    assert set(given) <= set(declared)
    return {name: given.get(name, one.get("default", "")) for name, one in declared.items()}


@dataclass
class Job:
    folder: Path
    env: dict
    result: str = "success"
    log: str = ""
    has_identity: bool = False
    attested: str = ""

    @property
    def summary(self):
        return (self.folder / "summary").read_text(encoding="utf-8")


@dataclass
class Runner:
    """`jobs` maps names to the jobs that ran. `before` maps names to hooks that run first."""

    repository: Path | None
    folder: Path
    env: dict = field(default_factory=dict)
    github: dict = field(default_factory=dict)
    source: Path | None = None
    """A copy of wheelyard for the actions to install. Without one, that slow step is skipped."""
    jobs: dict = field(default_factory=dict)
    before: dict = field(default_factory=dict)

    @property
    def artifacts(self):
        return self.folder / "artifacts"

    @property
    def results(self):
        return {name: job.result for name, job in self.jobs.items()}

    @property
    def log(self):
        return "\n".join(f"== {name}\n{job.log}" for name, job in self.jobs.items())

    def call(self, uses, given=None, *, only=None, earlier=None):
        """Run a workflow, or `only` some jobs after an `earlier` call. Return the jobs' results."""
        workflow, done = load(uses), dict(earlier or {})
        inputs = _resolve_inputs(triggers(workflow)["workflow_call"]["inputs"], given or {})
        for key in only or workflow["jobs"]:
            job = workflow["jobs"][key]
            needs = job.get("needs", [])
            needs = {name: done[name] for name in ([needs] if isinstance(needs, str) else needs)}
            contexts = {"inputs": inputs, "needs": needs, "github": self.github, "secrets": {}}
            succeeded = all(one["result"] == "success" for one in needs.values())
            if not _should_run(job, contexts, succeeded=succeeded):
                done[key] = {"result": "skipped"}
            elif "uses" in job:
                done[key] = self._call_reusable(job, contexts)
            else:
                rows = _interpolate(
                    job.get("strategy", {}).get("matrix", {"include": [{}]}), contexts
                )
                listed = rows.get("include") or [{k: one} for k in rows for one in rows[k]]
                runs = [self._run_job(workflow, job, contexts | {"matrix": one}) for one in listed]
                done[key] = min(runs, key=lambda run: run["result"] == "success")
        return done

    def _call_reusable(self, job, contexts):
        done = self.call(job["uses"], _interpolate(job["with"], contexts))
        declared = triggers(load(job["uses"]))["workflow_call"].get("outputs", {})
        failed = any(one["result"] == "failure" for one in done.values())
        outputs = {
            name: _interpolate(one["value"], {"jobs": done}) for name, one in declared.items()
        }
        return {"result": "failure" if failed else "success", "outputs": outputs}

    def _run_job(self, workflow, definition, contexts):
        name = _interpolate(definition["name"], contexts)
        self.before.get(name, lambda: None)()
        self.folder.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.folder, prefix="job "))
        for part in ("workspace", "temp"):
            (folder / part).mkdir()
        env = os.environ | self.env | _interpolate(workflow.get("env", {}), contexts)
        env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_PATH": str(folder / "path"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "RUNNER_ENVIRONMENT": "github-hosted",
            "RUNNER_TEMP": str(folder / "temp"),
        }
        others = (one for one in os.get_exec_path() if not Path(one, "wheelyard").exists())
        env["PATH"] = os.pathsep.join(others)
        job = self.jobs[name] = Job(folder, env)
        contexts = contexts | {"runner": {"temp": env["RUNNER_TEMP"]}, "steps": {}}
        self._run_steps(job, definition["steps"], contexts)
        return {
            "result": job.result,
            "outputs": _interpolate(definition.get("outputs", {}), contexts),
        }

    def _run_steps(self, job, steps, contexts):
        for step in steps:
            if not _should_run(step, contexts, succeeded=job.result == "success"):
                continue
            if "run" in step:
                outputs = _run_shell(job, _interpolate(step, contexts))
                contexts["steps"][step.get("id")] = {"outputs": outputs}
            elif step["uses"].startswith("$/"):
                self._run_own_action(
                    job, step["uses"], _interpolate(step.get("with", {}), contexts)
                )
            elif not step["uses"].startswith("actions/cache@"):  # Always a miss.
                simulated = {
                    "actions/checkout": self._checkout,
                    "actions/upload-artifact": self._upload,
                    "actions/download-artifact": self._download,
                    "actions/attest-build-provenance": _attest,
                    "google-github-actions/auth": _log_in,
                }
                simulated[step["uses"].partition("@")[0]](job, _interpolate(step["with"], contexts))

    def _run_own_action(self, job, uses, given):
        action, contexts = load(uses), {"github": self.github, "steps": {}}
        contexts["inputs"] = _interpolate(_resolve_inputs(action["inputs"], {}), contexts) | given
        steps, earlier, job.result = action["runs"]["steps"], job.result, "success"
        contexts["runner"] = {"temp": job.env["RUNNER_TEMP"]}
        if self.source:
            job.env["GITHUB_ACTION_PATH"] = str(self.source / uses.removeprefix("$/"))
        elif steps[0]["name"] == "Install wheelyard":
            job.env["PATH"] += f"{os.pathsep}{cli.SCRIPTS}"
            (job.folder / "temp/wheelyard").symlink_to(cli.SCRIPTS.parent)
            steps = [step for step in steps if step["name"] != "Install wheelyard"]
        self._run_steps(job, steps, contexts)
        job.result = min(earlier, job.result)

    def _checkout(self, job, given):
        depth = [] if given.get("fetch-depth") in (0, "0") else ["--depth=1", "--no-tags"]
        branch = [f"--branch={given['ref']}"] if "ref" in given else []
        words = (*depth, *branch, self.repository.as_uri(), given.get("path", "."))
        cli.git(job.folder / "workspace", "clone", *words)

    def _upload(self, job, given):
        path, *excluded = given["path"].strip().splitlines()
        source, target = job.folder / "workspace" / path, self.artifacts / given["name"]
        assert all(re.fullmatch(r"!\*\*/[^/]+", line) for line in excluded)
        ignored = [line.removeprefix("!**/") for line in excluded]
        if not given.get("include-hidden-files"):
            ignored.append(".*")
        # The action's globs refuse a dot that is not at the start.
        assert "/./" not in given["path"]
        if given.get("overwrite"):
            shutil.rmtree(target, ignore_errors=True)
        if source.exists() and not (source.name.startswith(".") and ".*" in ignored):
            shutil.copytree(source, target, ignore=shutil.ignore_patterns(*ignored))
        elif given.get("if-no-files-found") == "error":
            job.result = "failure"

    def _download(self, job, given):
        found = list(self.artifacts.glob(given.get("name") or given["pattern"]))
        target = Path(given["path"])
        for artifact in found:  # The action makes subfolders only if there are several artifacts.
            is_apart = len(found) > 1 and not given.get("merge-multiple")
            shutil.copytree(
                artifact, target / artifact.name if is_apart else target, dirs_exist_ok=True
            )


def _attest(job, given):
    job.attested = Path(given["subject-checksums"]).read_text()


def _log_in(job, _given):
    (job.folder / "workspace/gha-creds-1.json").write_text("{}")
    job.has_identity = True


def _run_shell(job, step):
    output, path = job.folder / "output", job.folder / "path"
    for file in (output, path):
        file.write_text("")
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=job.folder / "workspace" / step.get("working-directory", ""),
        env=job.env | {name: str(value) for name, value in step.get("env", {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert "invoke/executor.py" not in done.stdout, done.stdout[-6000:]
    job.log += done.stdout
    job.result = "failure" if done.returncode and not step.get("continue-on-error") else job.result
    job.env["PATH"] = os.pathsep.join([*path.read_text().splitlines(), job.env["PATH"]])
    return outputs_in(output)
