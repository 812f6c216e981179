"""The tasks that look after the toolchains."""

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.tasks.declare import project_of, task


@task("lock")
def lock(context: Context, upgrade: bool = False) -> None:
    """Pin in wheelyard.lock what the config needs. Existing pins stay."""
    project = project_of(context)

    from wheelyard.toolchains import locking

    changed = locking.lock(project, upgrade=upgrade)
    print(f"{project.lock_path}: {'changed ' + ', '.join(changed) if changed else 'up to date'}")


@task("install")
def install(context: Context, only: Sequence[str] | None = None) -> None:
    """Download what the builds need, ahead of building."""
    project = project_of(context)

    from wheelyard.release import flow

    print(f"The toolchains are in {flow.install_toolchains(project, only or ())}")


TASKS = (lock, install)
