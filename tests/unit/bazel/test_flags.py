import pytest

from support.projects import write_files
from wheelyard.bazel import flags


def test_each_flag_is_traced_through_imports_and_configs(tmp_path):
    shared, own = tmp_path / ".bazelrc", tmp_path / "my é.rc"
    write_files(
        tmp_path,
        {
            shared.name: "build:fast --copt -O3  # Quick.\r\nbuild:unused --copt=-g\r\n"
            "build:loop --config=loop\r\ntry-import '%workspace%/my é.rc'\r\ntry-import /absent\r\n"
            "common --enable_platform_specific_config\r\n",
            own.name: "startup --batch\nbuild -c dbg \\\n  --config fast\ntest --test_arg='a b'\n"
            "build:linux --define=a=b\n",
        },
    )
    given = flags.parse(["--config=loop", "-k", "--jobs", "2"], None)
    found = flags.Bazelrcs(shared, tmp_path).flags("test", given)
    assert [(flag.text, flag.sources) for flag in found][-7:] == [
        ("--enable_platform_specific_config", (shared,)),
        ("--compilation_mode=dbg", (own,)),
        ("--copt=-O3", (shared, own)),
        ("--test_arg=a b", (own,)),
        ("--keep_going", (None,)),
        ("--jobs=2", (None,)),
        ("--define=a=b", (own,)),
    ]


NEUTRAL = """
--disk_cache=/a --remote_cache=grpc://a --remote_header=a=b --noremote_upload_local_results
--credential_helper=a --google_default_credentials --registry=https://a --distdir=/a --jobs=4
--experimental_downloader_config=a --repository_cache=/a --local_resources=cpu=2 --color=yes
--repo_env=HTTPS_PROXY=a --repo_env=PIP_INDEX_URL=a --repo_env=GITHUB_TOKEN=a --bes_backend=a
--verbose_failures --test_output=errors --sandbox_fake_username --noshow_progress"""
SHAPING = """--copt=-march=x86-64-v3 --compilation_mode=dbg --define=a=b --//:remote=1 --@a//:jobs=1
--action_env=TOKEN=a --action_env=PATH=/a --repo_env=CC=clang --override_module=a=/a --stamp
--override_repository=a=/a --test_tag_filters=-slow --test_filter=A --run_under=true --features=a
--workspace_status_command=a --package_path=/a --deleted_packages=a --nobuild --from_the_future"""


@pytest.mark.parametrize(("texts", "is_neutral"), [(NEUTRAL, True), (SHAPING, False)])
def test_only_known_flags_are_neutral(texts, is_neutral):
    assert [one for one in flags.parse(texts.split(), None) if one.is_neutral != is_neutral] == []


@pytest.mark.parametrize(
    ("words", "targets"),
    [
        ("//a:b --test_output=errors", "//a:b"),
        ("-c dbg --config release :b core/... -//a:slow", ":b core/... -//a:slow"),
        ("--keep_going //a --platforms //p:x --test_filter a:b -k @r//:t", "//a @r//:t"),
        ("--//a:flag=1 -- a:b", "a:b"),
    ],
)
def test_target_patterns_are_told_from_flags_and_their_values(words, targets):
    assert flags.split_targets(words.split())[1] == targets.split()


def test_a_relative_pattern_starts_at_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    monkeypatch.chdir(tmp_path / "a")
    found = flags.absolute_patterns(["...", ":t", "-b:c", "../d:e", "//f", "@g//:h"], tmp_path)
    assert found == ["//a/...", "//a:t", "-//a/b:c", "//d:e", "//f", "@g//:h"]
