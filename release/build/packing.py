"""Pack a wheel's contents, and start its build record."""

from wheelyard.bazel import workdir
from wheelyard.bazel.inputs import Inputs
from wheelyard.core.project import Project
from wheelyard.release.build import bazel_tests, omissions
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check
from wheelyard.release.job import Contents, Job
from wheelyard.release.wheel import pack


def run(builder: Builder, job: Job, contents: Contents) -> DistFile:
    project = job.distribution.project
    bundled = {one for one in contents.bundled_from if one.is_relative_to(project.workspace)}
    builder.tracer.add_inputs(
        Inputs({one for one in bundled if project.artifacts not in one.parents})
    )
    (folder := workdir.scratch(project)).mkdir(exist_ok=True)
    with job.step("Pack", f"as {contents.dist_info.version}"):
        wheel = DistFile.unrecorded(
            pack.pack(contents.dist_info, job.plan, contents.members, folder)
        )
    config = job.distribution.config
    cpu = config.cpu_of(job.plan.build.platform) if config.abi != "pure" else None
    wheel = wheel.with_record(
        bazel_flags=contents.bazel_flags,
        external_libraries=tuple(job.external_libraries),
        variant=config.variant,
        built_against=tuple(f"{one.entry.name}=={one.version}" for one in job.packages),
        indexes=tuple(dict.fromkeys(filter(None, (one.settings.index for one in config.against)))),
        stable_abi="".join(one.settings.stable_abi for one in config.against),
        cpu=cpu and str(cpu),
        cpu_dispatch=config.cpu_dispatch,
        checks=tuple(omissions.check(job, contents)),
    )
    wheel.show_warnings()
    return wheel


def describe(job: Job, wheel: DistFile, tests: Check) -> DistFile:
    """Record a wheel's place in its release, and the Bazel tests of its platform."""
    distribution, build = job.distribution, job.plan.build
    project, config, cuda = distribution.project, distribution.config, distribution.config.cuda
    siblings = (one for one in project.distributions if one.name != distribution.name)
    names = (name for one in job.plan.builds for name in one.names)
    return wheel.with_record(
        build=str(build),
        matrix=_matrix_of(project, distribution.name),
        siblings={str(sibling.name): _matrix_of(project, sibling.name) for sibling in siblings},
        compiler=config.compiler,
        cuda=cuda.version if cuda else None,
        gpu_archs=tuple(f"sm_{one}" for one in cuda.capabilities) if cuda else (),
        ptx=cuda.ptx_capability and f"sm_{cuda.ptx_capability}" if cuda else None,
        toolchain=job.toolchain.digest(build),
        checks=(tests, *wheel.record.checks),
        tests_skipped=tests == bazel_tests.SKIPPED,
        needs_gpu=config.has_kernels and project.config.publish.needs_gpu(names),
        api=project.config.api,
    )


def _matrix_of(project: Project, name: str | None) -> tuple[str, ...]:
    variants = (one.config for one in project.distributions if one.name == name)
    return tuple(str(plan.build) for config in variants for plan in config.plans)
