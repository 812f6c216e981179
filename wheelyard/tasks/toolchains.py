"""The `toolchains.*` tasks."""

# pylint: disable=redefined-builtin  # An option's name is its parameter's.

from collections.abc import Sequence

from invoke.context import Context

from wheelyard.core.errors import ConfigError, NoProjectError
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

    from wheelyard.release import prefetch
    from wheelyard.toolchains import usage

    prefetch.install(project, only or ())
    print(f"The toolchains are in {usage.store_folder()}")


@task("list")
def list_store(context: Context, clear_unused: bool = False, format: str = "text") -> None:
    """List the installed toolchains, with their sizes and the projects that use them."""
    from wheelyard.core import console
    from wheelyard.tasks import toolchains_report
    from wheelyard.toolchains import usage
    from wheelyard.toolchains.store import Store

    try:
        Store(project_of(context)).record_use()
    except NoProjectError:
        pass
    except ConfigError as error:
        if clear_unused:  # Clearing could delete what this project needs.
            raise
        console.warn(f"cannot determine this project's toolchains: {error}")
    toolchains_report.print_listing(usage.list_store(clear_unused=clear_unused), format)


@task("configure")
def configure(context: Context, only: Sequence[str] | None = None) -> None:
    """Set the workspace up for plain `bazelisk build --config=PLATFORM`."""
    project = project_of(context)

    from wheelyard.bazel.configure import configure_workspace
    from wheelyard.core.platforms import select
    from wheelyard.tasks import toolchains_report

    builds = select(project.config.matrix, only or ())
    toolchains_report.print_configured(configure_workspace(project, builds))


TASKS = (lock, install, list_store, configure)
