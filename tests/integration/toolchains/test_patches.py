"""Patches on the prebuilt sysroot."""

import pytest

from support import cli
from support.glibcs import diff
from support.projects import X86_64, edit, load_tiny, write_files, write_tiny
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains.locked_tools import LockedTools

pytestmark = pytest.mark.slow

HEADER = "usr/include/errno.h"


def store_with(root, *series):
    files = {f"é {number}.patch": patch for number, patch in enumerate(series)}
    return LockedTools(
        load_tiny(root, files, glibc={"manylinux2014": {"patches": list(files)}}).distributions[0]
    )


def installed(store):
    sysroot = store.components.sysroot(store.components.config.target_platforms[0])
    store.install([sysroot])
    return store.folder(sysroot)


@pytest.fixture
def stock(tmp_path):
    return installed(store_with(tmp_path / "stock"))


@pytest.fixture
def text(stock):
    return (stock / HEADER).read_text()


def test_a_series_applies_in_order_to_a_copy(tmp_path, stock, text):
    series = diff(HEADER, text, f"{text}one\n"), diff(HEADER, f"{text}one\n", f"{text}two\n")
    assert (installed(store_with(tmp_path, *series)) / HEADER).read_text() == f"{text}two\n"
    assert (stock / HEADER).read_text() == text
    with pytest.raises(ToolchainError, match=r"é 0\.patch does not apply"):
        installed(store_with(tmp_path, *reversed(series)))


@pytest.mark.parametrize(
    "save",
    [lambda patch: patch.replace("\n", "\r\n"), lambda patch: f"\ufeff{patch}", str.rstrip],
    ids=["crlf", "byte-order mark", "no last newline"],
)
def test_a_patch_with_other_line_endings_gives_the_same_sysroot(tmp_path, text, save):
    patch = diff(HEADER, text, f"{text}saved\n")
    folder = installed(store_with(tmp_path, save(patch)))
    assert (folder / HEADER).read_bytes() == f"{text}saved\n".encode()
    assert installed(store_with(tmp_path / "clean", patch)) == folder


def test_a_patch_that_does_not_apply_is_named_with_its_hunk(tmp_path, cache, text):
    other = f"{text}absent\n"
    before = set(cache.glob("toolchains/patched-*"))
    with pytest.raises(ToolchainError) as raised:
        installed(store_with(tmp_path, diff(HEADER, other, f"first\n{other}last\n")))
    assert f"é 0.patch does not apply to sysroot-{X86_64}" in str(raised.value)
    assert f"{HEADER}: hunk #2 does not match\n@@ -" in str(raised.value)
    assert set(cache.glob("toolchains/patched-*")) == before


LINK = """diff --git a/usr/up b/usr/up
new file mode 120000
--- /dev/null
+++ b/usr/up
@@ -0,0 +1 @@
+../..
\\ No newline at end of file
"""


def test_a_symlink_that_leaves_the_sysroot_is_refused(tmp_path):
    with pytest.raises(ToolchainError, match="usr/up leads outside"):
        installed(store_with(tmp_path, LINK))


def test_a_store_inside_a_repository_is_patched_too(tmp_path, monkeypatch):
    write_files(tmp_path, {"cache/.gitattributes": "* text eol=crlf\n"})
    cli.commit_all(tmp_path)
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "cache"))
    patch = "diff --git a/usr/new.h b/usr/new.h\nnew file mode 100644\n" + diff(
        "usr/new.h", "", "a\n"
    )
    assert (installed(store_with(tmp_path, patch)) / "usr/new.h").read_bytes() == b"a\n"


def write_patched(root, text, addition, **settings):
    files = {"a.patch": diff(HEADER, text, text + addition)}
    return write_tiny(root, files, glibc={X86_64: {"patches": ["a.patch"]}}, **settings)


def test_editing_a_patch_rebuilds(workspace, text):
    wheel_test = {"command": ["python", "-c", "import tiny; assert tiny.answer == 7"]}
    write_patched(workspace, text, "#define ANSWER 7\n", wheel_test=wheel_test)
    cli.run("build", cwd=workspace)
    edit(workspace / "a.patch", "ANSWER 7", "ANSWER 8")
    assert "AssertionError" in cli.error_of("build", cwd=workspace)


def test_a_wheel_that_needs_a_function_that_a_patch_declares_is_refused(workspace, text):
    write_patched(workspace, text, "extern int gettid (void);\n#define ANSWER gettid ()\n")
    assert "undefined symbol: gettid" in cli.error_of("build", cwd=workspace)
    assert not list(workspace.glob("dist/*.whl"))
