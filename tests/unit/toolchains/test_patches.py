import difflib
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from support.glibcs import diff
from support.projects import write_files
from wheelyard.core.errors import ConfigError, ToolchainError
from wheelyard.toolchains.glibc import patches

NEW_FILE = diff("new", "", "a\n")
LINES = st.lists(
    st.sampled_from(["a\n", "b\n", "\n", "-- \n", "++ c\n", "@@ -1 +1 @@\n"]), min_size=1
)


@given(LINES, LINES, st.integers(0, 3), st.sampled_from(["", "-- \n2.39.5\n"]))
def test_a_diff_with_any_context_gives_the_new_text(before, after, context, signature):
    hunks = "".join(difflib.unified_diff(before, after, "a/file", "b/file", n=context))
    assume(hunks)
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), {"file": "".join(before), "patch": hunks + signature})
        patches.apply([patches.read(folder / "patch")], folder, "the folder", "file")
        assert (folder / "file").read_text() == "".join(after)


@pytest.mark.parametrize(
    ("patch", "error", "cause"),
    [
        (diff("absent.h", "a\n", "b\n"), ToolchainError, "absent.h: No such file"),
        (diff("../outside", "", "a\n"), ToolchainError, "invalid path"),
        (diff("file", "a\n", "b\n").replace("-1", "-1,9"), ConfigError, "the hunk at line 3"),
        (NEW_FILE + "+b\n", ConfigError, "the hunk at line 3"),
        (NEW_FILE + "Only in b/usr: c\n", ConfigError, "Only in b/usr"),
        (NEW_FILE + "Binary files a/c and b/c differ", ConfigError, "Binary"),
        (NEW_FILE.encode("utf-16"), ConfigError, "not a unified diff"),
        ("", ConfigError, "not a unified diff"),
    ],
    ids=["wrong path", "outside", "cut short", "too long", "new file", "binary", "utf-16", "empty"],
)
def test_a_bad_patch_names_the_cause(tmp_path, patch, error, cause):
    write_files(tmp_path, {"patch": patch, "root/file": "a\n"})
    with pytest.raises(error, match=cause):
        patches.apply([patches.read(tmp_path / "patch")], tmp_path / "root", "the folder", "file")
