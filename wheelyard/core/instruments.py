"""The sanitizers and coverage: the flags, libraries and variables of each."""

from typing import NamedTuple

COVERAGE = "coverage"
MARKER = "wheelyard-instrumented"
"""A file in the .dist-info of a wheel that was built with one of them."""
OUTPUT = "WHEELYARD_OUTPUT"
"""The variable with the folder for a test's findings or counters."""
FINDINGS = "sanitizer"
"""The start of a report's file name. The process id follows."""


class Instrument(NamedTuple):
    """Clang uses GCC's runtimes too, which are locked, and have the same interface."""

    compile: tuple[str, ...]
    library: str = ""
    variable: str = ""
    options: str = ""

    @property
    def link(self) -> tuple[str, ...]:
        if not self.library:
            return ("--coverage",)
        return (f"-Wl,--push-state,--no-as-needed,-l:{self.library},--pop-state",)

    def exports(self, *, for_python: bool) -> str:
        """Shell lines. The user's own options follow ours, and so win."""
        if not self.library:
            return f'[ "${OUTPUT}" ] && export GCOV_PREFIX="${OUTPUT}"\n'
        log = f"${{{OUTPUT}:+:log_path='${OUTPUT}/{FINDINGS}'}}"
        text = f'export {self.variable}="{self.options}{log}:${self.variable}"\n'
        if for_python and self.variable != "UBSAN_OPTIONS":
            # Python never frees all of its objects, and its own allocator would hide errors.
            text += f"export LD_PRELOAD={self.library} PYTHONMALLOC=malloc\n"
            text += 'export LSAN_OPTIONS="detect_leaks=0"\n'
        return text


# An optimizer deletes a wrong access whose value is unused.
_UNOPTIMIZED = ("-O0", "-U_FORTIFY_SOURCE")
_STACKS = ("-g", *_UNOPTIMIZED)
SANITIZERS = {
    "address": Instrument(
        ("-fsanitize=address", "-D_GLIBCXX_ASSERTIONS", *_STACKS),
        "libasan.so.8",
        "ASAN_OPTIONS",
        # Bazel links the project's libraries first, and CUDA needs the gap.
        "verify_asan_link_order=0:protect_shadow_gap=0",
    ),
    "undefined": Instrument(
        ("-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all", *_STACKS),
        "libubsan.so.1",
        "UBSAN_OPTIONS",
        "print_stacktrace=1",
    ),
    "thread": Instrument(
        ("-fsanitize=thread", *_STACKS), "libtsan.so.2", "TSAN_OPTIONS", "halt_on_error=1"
    ),
}
ALL = SANITIZERS | {COVERAGE: Instrument(("--coverage", "-fprofile-update=atomic", *_UNOPTIMIZED))}
