"""One line of advice for each common cause of a failed Bazel command."""

import re

from wheelyard.core.config import KEY
from wheelyard.toolchains.package.bazel_package import PACKAGE

# The stand-in find_cc_toolchain.bzl fails with the first message too, as rules_cc does.
NO_COMPILER = re.compile(
    r"Unable to find a CC toolchain|No matching toolchains [\s\S]{0,200}cpp:toolchain_type"
)

# By pattern in the output. The first match wins.
_ADVICE = {
    r"could not download Bazel|could not resolve the version": (
        "Run `wheelyard toolchains.lock`, which locks each Bazel that conda-forge has, "
        "or choose another in .bazelversion."
    ),
    r"Bazel compatibility check failed": (
        "Put a version that the modules accept into .bazelversion, "
        "and run `wheelyard toolchains.lock`."
    ),
    r"Error downloading|not found in registries|(Error accessing|Failed to fetch) registry": (
        "Bazel cannot fetch a dependency. Check the network, or give it a mirror in .bazelrc "
        "with --registry, --downloader_config or --distdir."
    ),
    r"name '(cc|py|sh|java|proto)_\w+' is not defined|This rule has been removed from Bazel"
    r"|no native function or rule '|'native' value has no field": (
        "This Bazel does not have the rule built in. Add its load(), such as "
        'load("@rules_cc//cc:defs.bzl", "cc_library"), and a bazel_dep for its module.'
    ),
    r"name '\w+' is not defined": "The file lacks a load() for that name.",
    r"No repository visible as|Repository '@+[\w.+~-]+' is not defined": (
        "The workspace does not declare that repository. Add its bazel_dep to MODULE.bazel, "
        "or define it in WORKSPACE."
    ),
    r"bazel_tools//platforms": "Bazel no longer has that package. Use @platforms//os and //cpu.",
    r"Python\.h: No such file": f'Add "//{PACKAGE}:python_headers" to the target\'s deps.',
    r"(multiple definition of|duplicate symbol:) `?__cudaRegisterLinkedBinary": (
        "Two rdc libraries share a dependency. Depend on them through one cuda_library that has "
        "rdc = True and both in its deps."
    ),
    r"'omp\.h' file not found|unable to find library -lomp": (
        "wheelyard.lock has no llvm-openmp for this platform. Lock again with --upgrade on a "
        'channel that has it, or use compiler = "gcc".'
    ),
    r"libstdc\+\+_wheelyard\.so: cannot open": (
        "A binary ran outside Bazel's outputs before it was repaired. Run it with {python} or "
        f'`bazel run`, or set {KEY}.cxx-runtime = "static".'
    ),
    r"supports_start_end_lib": (
        "With GCC, pass --features=thin_lto for the whole build, or give the target -flto."
    ),
    r"py-limited-api.*invalid value": (
        f'nanobind has no stable ABI for this Python. Set {KEY}.abi3-from = "3.12".'
    ),
    r"No matching toolchains [\s\S]{0,200}cuda|rules_cuda\S*//cuda/dummy": (
        f"Set {KEY}.cuda, so that rules_cuda gets a toolkit."
    ),
    r"No matching toolchains|Unable to find a CC toolchain": (
        "No toolchain is registered for this platform. Register one, or leave the target out. "
        "`-- --toolchain_resolution_debug=.*` shows why each was rejected."
    ),
    r"No matching wheel for current configuration|requirements? .*for the current configuration": (
        f"pip.parse has no packages for this Python or platform. Add them, change {KEY}.pythons, "
        "or leave the target out of `tests`."
    ),
    r"Exec format error|cannot execute binary file": (
        "A program of the target's architecture was started outside qemu. In a build, make it a "
        f"tool of the rule. Leave such a test out of {KEY}.per-platform.PLATFORM.tests."
    ),
    r"ModuleNotFoundError": (
        "Bazel's Python has no packages. Add the module to deps, or for a test its package to "
        f'{KEY}.py-test-requires. `python-toolchain = "project"` keeps your own Python.'
    ),
}


def advice(errors: str) -> str:
    """Return one line with its newline, or "" if no pattern matches."""
    return next((f"{line}\n" for regex, line in _ADVICE.items() if re.search(regex, errors)), "")
