"""The wheel test loads every binary. These wheels are made by hand, so Bazel need not run."""

import pytest

from support import cli
from support.projects import AARCH64, X86_64, write_pure
from support.wheels import Compilers, make_wheel

pytestmark = pytest.mark.slow

UNDEFINED = "int absent(void); int work(void) { return absent(); }"
ROUNDS_UP = "int fesetround(int); __attribute__((constructor)) void f(void) { fesetround(%s); }"


@pytest.fixture(scope="module")
def compilers(tmp_path_factory):
    return Compilers(tmp_path_factory.mktemp("compilers"))


@pytest.fixture(params=[X86_64, AARCH64])
def platform(request):
    return request.param


@pytest.fixture
def link(compilers, platform):
    def link_one(name, source, *flags, **options):
        arch = platform.split("_", 3)[-1]
        return compilers.link(name, source, *flags, arch=arch, **options).read_bytes()

    return link_one


@pytest.fixture
def tried(tmp_path, platform):
    def try_one(files, *, status, **wheel_test):
        write_pure(tmp_path, platforms=[platform], wheel_test=wheel_test)
        for record in tmp_path.glob("dist/*.json"):
            record.unlink()
        make_wheel(tmp_path / "dist", tag=f"cp312-cp312-{platform}", files=files, hashed=True)
        return cli.run("try", "dist", cwd=tmp_path, status=status).stderr

    return try_one


def test_libraries_and_programs_must_resolve_unless_exempt(link, tried, platform):
    link("libgone.so", "int absent(void) { return 1; }")
    link("libcuda.so.1", "int absent(void) { return 1; }")
    link("libpart.so", "int absent(void) { return 1; }")
    main = UNDEFINED + "int main(void) { return work(); }"
    program = link("tool", main, "-lpart", "-Wl,-rpath,$ORIGIN", shared=False)
    files = {
        "lazy/libplugin.so": link("a.so", UNDEFINED),
        "lazy/libmode.so": link(
            "a.so", ROUNDS_UP % (0x800 if "x86" in platform else 1 << 22), "-lm"
        ),
        "lazy/libgpu.so": link("a.so", UNDEFINED, "-l:libcuda.so.1"),
        "lazy/libfine.so": link("a.so", "int fine;"),
        "lazy/good": link("tool", "int main(void) { return 9; }", shared=False),
        "lazy/tool": program,
        "lazy/libpart.so": link("libpart.so", "int other;"),
        "tiny-1.0.data/scripts/lost": link("tool", main, "-lgone", shared=False),
    }
    error = tried(files, status=1).partition("error: ")[2]
    assert "lazy/libplugin.so: undefined symbol: absent" in error
    assert "lazy/libmode.so: it changed the floating-point mode" in error
    assert "lazy/tool: undefined symbol: absent" in error
    assert "scripts/lost: libgone.so => not found" in error
    assert not any(name in error for name in ("libgpu", "libfine", "lazy/good"))
    skipped = {"skip-libraries": ["libplugin.so", "lazy/libm*", "tool", "lost"]}
    assert "libgpu.so was not loaded, as the test has no libcuda" in tried(
        files, status=0, **skipped
    )


def test_an_import_must_leave_the_floating_point_mode_alone(link, tried):
    source = "import ctypes; ctypes.CDLL(__file__.replace('loads.py', 'libfast.so'))"
    files = {"loads.py": source, "libfast.so": link("a.so", "int x;", "-l:crtfastmath.o")}
    assert "loads: it changed the floating-point mode" in tried(files, status=1)


@pytest.mark.parametrize("platform", [AARCH64])
def test_aarch64_runs_on_a_cpu_without_extensions(link, tried):
    source = '__attribute__((constructor)) void f(void) { __asm__("sdot v0.4s, v0.16b, v0.16b"); }'
    files = {"libdot.so": link("a.so", source, "-march=armv8.2-a+dotprod")}
    assert "libdot.so: its initialiser ended the process with status -4" in tried(files, status=1)


@pytest.mark.parametrize("platform", [X86_64])
def test_extensions_are_imported_in_a_crowded_process(link, tried):
    source = """void *dlsym(void *, const char *), *PyModule_New(const char *), abort(void);
void *PyModule_Create2(void *, int);
static void *definition[16] = {(void *)1, 0, 0, 0, 0, "shy", 0, (void *)-1};
void *PyInit_shy(void) {
  if (dlsym(0, "GOMP_parallel")) abort();
  return PyModule_Create2(definition, 1013);
}"""
    error = tried({"shy.so": link("a.so", source, "-ldl")}, status=1)
    assert "fails in a process that has loaded other libraries first: signal 6" in error


@pytest.mark.parametrize("platform", [X86_64])
def test_scripts_and_the_imports_in_functions_are_looked_up(tried):
    files = {
        "app/__init__.py": "def late():\n    from . import absent, cli\n    import yaml\n",
        "app/cli.py": "def main(): ...",
        "tiny-1.0.dist-info/entry_points.txt": "[console_scripts]\na = app.cli:main\n",
    }
    (warning,) = (line for line in tried(files, status=0).splitlines() if "warning" in line)
    assert "a function imports app.absent, which fails" in warning
    assert "app.cli:main: AttributeError" in tried(files | {"app/cli.py": ""}, status=1)


def test_a_library_that_manylinux_promises_is_not_held_against_the_wheel(link, tried):
    link("libX11.so.6", "int absent(void) { return 1; }")
    files = {"libwindow.so": link("a.so", UNDEFINED.replace("absent()", "0"), "-l:libX11.so.6")}
    assert "libwindow.so was not loaded, as the test has no lib" in tried(files, status=0)
