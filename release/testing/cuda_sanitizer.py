"""Run `try.command` again, under NVIDIA's compute-sanitizer."""

from pathlib import Path

from wheelyard.core import console, process
from wheelyard.core.errors import ConfigError
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.testing.environment import Environment

NAME = "cuda-sanitizer"
_PREFIX, _MAX_LINES = "========= ", 30


def check(environment: Environment, logs: Path, step: console.Step) -> Check:
    tools, log = environment.tools, logs / f"{NAME}.log"
    config = tools.components.config
    assert config.cuda, "a GPU check has passed"
    if not tools.is_pinned(component := tools.components.cuda_sanitizer(config.cuda)):
        advice = "Run `wheelyard toolchains.lock`, which keeps every other pin."
        raise ConfigError(str(tools.project.lock_path), f"does not pin {component.name}", advice)
    tools.install([component])
    program = tools.folder(component) / "compute-sanitizer/compute-sanitizer"
    options = ["--target-processes=all", "--error-exitcode=1", f"--log-file={log}"]
    # Libraries probe for features with calls that are meant to fail.
    command = [str(program), *options, "--report-api-errors=no", *config.wheel_test.command]
    log.write_text("", encoding="utf-8")
    output = log.with_suffix(".out")
    status = process.run_logged(
        command, output, step.show, cwd=environment.work, env=environment.variables
    )
    report = log.read_text(encoding="utf-8", errors="replace").replace(_PREFIX, "").splitlines()
    if status == 0 and "ERROR SUMMARY: 0 errors" in report:
        return Check(NAME, Status.PASSED, "compute-sanitizer found no error")
    shown = "\n".join(report[1:_MAX_LINES]) or process.tail(output)
    return Check(NAME, Status.FAILED, f"\n{shown}\nThe whole report is {log}")
