"""What makes a release dirty, with the reports that a build would make."""

import os
import shutil
import time

import pytest

from support import cli
from support.projects import update_config, write_files, write_pure
from wheelyard.bazel import flags
from wheelyard.bazel.inputs import Inputs
from wheelyard.core import git, project
from wheelyard.core.errors import BuildError, PublishError
from wheelyard.release.build import contents
from wheelyard.release.provenance.ledger import Strictness
from wheelyard.release.run import Request

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4\n"


@pytest.fixture
def root(tmp_path):
    root = write_pure(tmp_path / "repo/sub é")
    write_files(root, {".gitignore": "*.local\n/build/\n", "a.local": "ignored", "../beside": "1"})
    write_files(tmp_path, {"outside/secret": "outside"})
    cli.commit_all(root.parent)
    return root


def start(root, strictness=Strictness.WHEELS):
    ledger = Request(project.find(root)).ledger(strictness)
    next_tick()
    return ledger


def next_tick():
    time.sleep(0.011)  # The clock of a file system is that coarse.


def dirty_after_packing(root):
    ledger, (distribution,) = start(root), project.find(root).distributions
    ledger.add_folders(contents.source_folders(distribution))
    ledger.add_inputs(Inputs({member.source for member in contents.from_sources(distribution)}))
    return [line.partition(". ")[0] for line in ledger.finish().dirty]


def test_a_clean_checkout_gives_its_commit(root):
    assert dirty_after_packing(root) == []
    assert start(root).finish().commit == cli.git(root, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("../a.local", "sub é/a.local (through the symlink sub é/tiny/link) is not committed"),
        ("../../../outside/secret", "secret (through the symlink sub é/tiny/link) is outside"),
        ("../../../outside", "secret (through the symlink sub é/tiny/link) is outside"),
        ("../link.local", "sub é/link.local is not committed"),
        ("../../beside", None),
        ("../ext.c", None),
    ],
)
def test_a_symlink_counts_for_all_that_it_leads_through(root, target, cause):
    (root / "link.local").symlink_to("ext.c")
    (root / "tiny/link").symlink_to(target)
    cli.commit_all(root.parent)
    assert [cause in line for line in dirty_after_packing(root)] == ([True] if cause else [])


def test_only_an_input_counts_outside_the_workspace(root):
    write_files(root, {"../beside": "2"})
    assert dirty_after_packing(root) == []
    (root / "tiny/link").symlink_to("../../beside")
    cli.git(root, "add", "tiny")
    cli.git(root, "commit", "--message=Link")
    (line,) = dirty_after_packing(root)
    assert line.endswith("differs from the commit")


def test_a_file_that_a_sparse_checkout_lacks_counts_where_it_would_be_found(root):
    write_files(root, {"tiny/more/a.py": "", "docs/BUILD": "", "docs/a.md": "", "data/a.txt": ""})
    cli.commit_all(root.parent)
    cli.git(root.parent, "sparse-checkout", "set", "--no-cone", "/*", "!more", "!docs", "!data")
    assert dirty_after_packing(root) == ["sub é/tiny/more/a.py is not checked out"]
    ledger = start(root)
    ledger.add_inputs(Inputs({root / "BUILD.bazel"}))
    assert [one.split()[1] for one in sorted(ledger.origin.dirty)] == [
        "é/data/a.txt",
        "é/tiny/more/a.py",
    ]


def test_an_lfs_pointer_is_never_packed(root):
    write_files(root, {"docs/image.png": POINTER})
    cli.commit_all(root.parent)
    assert dirty_after_packing(root) == []
    write_files(root, {"tiny/weights.bin": POINTER})
    cli.commit_all(root.parent)
    with pytest.raises(BuildError, match=r"weights\.bin is a Git LFS pointer.*git lfs pull"):
        dirty_after_packing(root)


@pytest.mark.parametrize("change", ["edit", "undo", "delete", "commit"])
@pytest.mark.parametrize("in_git", [True, False])
def test_an_input_that_changes_during_a_task_stops_it(tmp_path, root, change, in_git):
    root = root if in_git else write_pure(tmp_path / "plain")
    ledger, path = start(root), root / "ext.c"
    ledger.add_inputs(Inputs({path}))
    before, status = path.read_bytes(), path.stat()
    path.write_text("edited")
    if change == "undo":
        path.write_bytes(before)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "delete":
        path.unlink()
    elif change == "commit":
        cli.commit_all(root.parent if in_git else root)
    with pytest.raises(BuildError, match=r"ext\.c changed while wheelyard ran"):
        ledger.finish()


def test_a_clean_release_stops_at_the_first_uncommitted_input(root):
    ledger = start(root, Strictness.CLEAN)
    with pytest.raises(PublishError, match=r"a\.local is not committed"):
        ledger.add_inputs(Inputs({root / "a.local"}))


def test_a_generated_file_counts_only_for_the_commit_that_it_was_written_for(root):
    path = root / "config.local"

    def dirty_after(script):
        ledger = start(root)
        with ledger.before_build():
            script()
        next_tick()
        ledger.add_inputs(Inputs({path}))
        return bool(ledger.finish().dirty), path.read_text()

    def write_unless_there(text):
        return lambda: path.exists() or path.write_text(text)

    assert dirty_after(write_unless_there("1")) == (False, "1")
    assert dirty_after(write_unless_there("unused")) == (False, "1")
    cli.git(root, "commit", "--allow-empty", "--message=More")
    assert dirty_after(lambda: None) == (True, "1")
    assert dirty_after(write_unless_there("2")) == (False, "2")
    path.write_text("by hand")
    assert dirty_after(write_unless_there("3")) == (True, "by hand")


def test_a_command_may_pack_what_it_generates_and_nothing_older(root, tmp_path):
    write_files(root, {"build/lib/gone.py": "stale", "build/old/version.py": "generated"})
    write_files(root, {"build/lib/ext.c": (root / "ext.c").read_text()})
    ledger = start(root)
    with ledger.command():
        write_files(root, {"build/lib/a.local": "ignored", "build/lib/version.py": "generated"})
    packed = {"a": "ignored", "b": "stale", "c": "generated", "d": (root / "ext.c").read_text()}
    write_files(tmp_path / "wheel", packed)
    ledger.add_packed(sorted((tmp_path / "wheel").iterdir()), ())
    assert [line.split()[1] for line in ledger.origin.dirty] == ["é/a.local", "é/build/lib/gone.py"]


@pytest.mark.parametrize(
    ("shared", "personal", "cause"),
    [
        ("--copt=-O3", "--jobs=2 --disk_cache=/a", None),
        ("-c opt", "-c opt", None),
        ("", "--copt=-O3", "--copt=-O3 in sub é/rc.local can change"),
        ("", "--config=fast", "--copt=-Ofast in sub é/rc.local can change"),
        ("", "--action_env=A=hunter2", "--action_env=A=*** in sub é/rc.local"),
        ("--action_env=FLAVOUR", "", "passes this machine's $FLAVOUR"),
        ("--action_env=PATH --action_env=NOT_SET --action_env=FROM_CONFIG", "", None),
    ],
)
def test_a_personal_flag_must_be_neutral(root, monkeypatch, shared, personal, cause):
    for name in ("FLAVOUR", "FROM_CONFIG"):
        monkeypatch.setenv(name, "mine")
    text = f"build {shared}\nbuild:fast --copt=-Ofast\ntry-import %workspace%/rc.local\n"
    write_files(root, {".bazelrc": text, "rc.local": f"build {personal}\n"})
    cli.commit_all(root.parent)
    ledger = start(root)
    found = flags.Bazelrcs(root / ".bazelrc", root).flags("build", [])
    ledger.add_flags(found, root / "generated", {"FROM_CONFIG"})
    assert [cause in line for line in ledger.origin.dirty] == ([True] if cause else [])


def test_a_script_that_a_command_or_a_flag_names_must_be_committed(root):
    write_files(root, {".bazelrc": "build --workspace_status_command='sh status.local'\n"})
    cli.commit_all(root.parent)
    write_files(root, {"status.local": "", "gen.local": ""})
    ledger = start(root)
    ledger.add_command(["sh", "-c", "python ./gen.local ext.c", "/bin/sh", "x" * 5000])
    ledger.add_flags(flags.Bazelrcs(root / ".bazelrc", root).flags("build", []), root / "own", ())
    assert [line.split()[1] for line in ledger.origin.dirty] == ["é/gen.local", "é/status.local"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (lambda root: shutil.copyfile(root / "a.local", root / "b.local"), ["é/a.local"]),
        (lambda root: (root / "b.local").write_text("mine, and more"), ["é/b.local"]),
        (lambda root: (root / "b.local").write_text("generated"), []),
    ],
    ids=["copy", "append", "rewrite"],
)
def test_before_build_does_not_turn_local_content_into_generated(root, script, cause):
    update_config(root, files={"tiny": "tiny", "tiny/b": "b.local"})
    cli.commit_all(root.parent)
    write_files(root, {"b.local": "mine"})
    next_tick()
    for run in (script, lambda root: None):  # The second finds the file there.
        ledger = start(root)
        with ledger.before_build():
            run(root)
        ledger.add_inputs(Inputs({root / "b.local"}))
        assert [line.split()[1] for line in ledger.origin.dirty][:1] == cause
        cause = cause and ["é/b.local"]
        next_tick()


def test_a_destination_or_a_generated_file_that_git_does_not_ignore_is_no_change(root):
    write_files(root, {"staging/.wheelyard/lock": "", "staging/1.0/a.whl": ""})
    for _ in range(2):
        ledger = start(root, Strictness.CLEAN)
        with ledger.before_build():
            write_files(root, {"tiny/made.py": "1"})
        ledger.add_inputs(Inputs({root / "tiny/made.py"}))
        assert ledger.finish().dirty == ()
        next_tick()


def test_only_committed_attributes_decide_what_an_sdist_needs(root):
    write_files(root, {".gitattributes": "internal/ export-ignore\n", "internal/a": ""})
    cli.commit_all(root.parent)
    personal = "internal/ -export-ignore\n*.c export-ignore\n"
    write_files(root.parent, {".git/info/attributes": personal, ".git/more": personal})
    cli.git(root, "config", "core.attributesFile", str(root.parent / ".git/more"))
    exported = git.exported_files(root, lambda path: True)
    assert (root / "ext.c" in exported, root / "internal/a" in exported) == (True, False)
    cli.git(root, "update-index", "--skip-worktree", "internal/a")
    shutil.rmtree(root / "internal")
    ledger = start(root)
    ledger.add_folders([root], for_sdist=True)
    assert ledger.origin.dirty == ()
