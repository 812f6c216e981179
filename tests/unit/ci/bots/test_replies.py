import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.github_fixtures import GLIBC_ERROR, TABLE_ROW, publish_release
from support.github_server import Fault
from wheelyard.ci.bots import symptoms
from wheelyard.ci.bots.symptoms import Symptom
from wheelyard.core.errors import PublishError
from wheelyard.core.github_config import Reply
from wheelyard.release.publish.maintain import yank

WINDOWS = {"windows": {"keywords": ["Windows"], "text": "Use **WSL**. cc @acme/gpu\n"}}


@pytest.mark.parametrize(
    ("text", "symptom"),
    [
        (GLIBC_ERROR, Symptom.GLIBC),
        ("version \u2018glibc_2.2.5\u2019 not\r\n  found", Symptom.GLIBC),
        ("ImportError: libcudart.so.12: cannot open shared object file", Symptom.CUDART),
        ("Could not load dynamic library 'libcudart.so.11.0'", Symptom.CUDART),
        ("\tlibcudart.so.12 => not found", Symptom.CUDART),
        ("Missing `libcudart`", Symptom.CUDART),
        ("It can't find libcudart", Symptom.CUDART),
        ("CUDA error: no kernel image is available for execution", Symptom.KERNEL_IMAGE),
        ("cudaErrorNoKernelImageForDevice", Symptom.KERNEL_IMAGE),
        ("CUDA driver version is insufficient for CUDA runtime version", Symptom.DRIVER),
        ("RuntimeError: cudaErrorInsufficientDriver", Symptom.DRIVER),
        ("ERROR: No matching distribution found for tiny", Symptom.NO_WHEEL),
        ("tiny-1.0.whl is not a supported wheel on this platform.", Symptom.NO_WHEEL),
        ("tiny==1.0 has no wheels with a matching Python ABI tag", Symptom.NO_WHEEL),
        ("Segfault in cudaLaunchKernel () from libcudart.so.12", None),
        ("libcudart.so.12 => /usr/lib/libcudart.so.12\nlibother.so => not found", None),
        ("Please support glibc 2.17. The page was not found.", None),
        ("<!-- For 'no kernel image',\nread the FAQ. -->\nIt is slow.", None),
        ("- [ ] No matching distribution\r\n- [x] Something else", None),
        pytest.param("<!--" * 16000, None, id="as long as GitHub allows"),
    ],
)
def test_installation_failures_are_detected(text, symptom):
    assert symptoms.detect(symptoms.searchable_text("Help", text)) == ([symptom] if symptom else [])


@pytest.mark.parametrize(
    ("keyword", "text", "matches"),
    [
        ("Apple Silicon", "On APPLE\r\nsilicon?", True),
        ("c++", "The C++17 API", True),
        ("安装", "无法安装这个包", True),
        ("arm", "A warm cache", False),
        ("arm", "An army", False),
        ("a.c", "abc", False),
    ],
)
def test_a_keyword_is_plain_text_and_a_whole_word(keyword, text, matches):
    replies = {"one": Reply((keyword,), "Hi")}
    found = symptoms.matching_replies(symptoms.searchable_text(text, None), replies)
    assert found == ({"one": "Hi"} if matches else {})


def test_the_table_follows_the_destination(bots, github, issue):
    storage = publish_release(bots.folder, version="2.0", cuda="13.0")
    assert "| 13.0 |" in bots.triage(dry_run=True).comment
    yank.yank(storage, "2.0", "", dry_run=False)
    assert "| 13.0 |" not in bots.triage().comment


def test_a_long_table_is_cut_and_odd_text_in_it_stays_text():
    table = [("2.0", "@ada | <b>#1\n`")] * 41
    comment = symptoms.install_help([Symptom.GLIBC], ("Release", "CUDA"), table, None)
    rows = [line for line in comment.splitlines() if line.startswith("| 2.0 ")]
    assert [row.count("|") for row in rows] == [3] * 40
    assert "| `@\u200bada ¦ <b>#\u200b1 '` |" in rows[0]
    assert "Rows left out: 1." in comment


def test_there_is_one_reply_whatever_matches_and_however_it_is_edited(bots, github, issue):
    bots.configure(replies=WINDOWS)
    issue["title"] = "No kernel image on Windows"
    github.add_comment(1, '<!-- wheelyard {"marker":"answer","format":1} -->', by="kim")
    assert bots.triage().detail == "old glibc, no kernel image, windows"
    issue["body"] = "No matching distribution"
    assert bots.triage().detail == "it already has a reply"
    _outsiders, comment = github.comments_on(1)
    assert TABLE_ROW in comment
    assert comment.endswith("---\n\nUse **WSL**. cc @acme/gpu")


def test_a_personal_token_recognises_its_own_reply(bots, github, issue):
    github.account = "hidden-member"
    assert [bots.triage().action for _ in range(2)] == ["answered", "unchanged"]


def test_two_runs_at_once_leave_one_reply(bots, github, issue):
    barrier = threading.Barrier(2, timeout=60)
    github.faults.append(Fault("issues/create-comment", times=2, before=barrier.wait))
    with ThreadPoolExecutor() as pool:
        assert [one.action for one in pool.map(bots.triage, (1, 1))] == ["answered"] * 2
    assert len(github.comments) == 1


def test_some_issues_get_no_reply(bots, github, issue):
    github.locked.add(1)
    github.add_issue("Closed", GLIBC_ERROR, by="kim")["state"] = "closed"
    github.add_issue("By an app", GLIBC_ERROR)
    github.add_issue(
        "Rolled back", f'<!-- wheelyard {{"marker":"rollback"}} -->\n{GLIBC_ERROR}', by="ada"
    )
    github.add_issue("A wish", by="kim")["body"] = None
    github.add_issue("Turned off", GLIBC_ERROR, by="kim")
    reasons = [bots.triage(number).detail for number in range(1, 6)]
    bots.configure(**{"install-help": False})
    assert [*reasons, bots.triage(6).detail] == [
        *("it is locked", "it is closed"),
        *["a program filed it"] * 2,
        *["no reply fits it"] * 2,
    ]
    assert github.writes == []


def test_with_nothing_published_only_the_projects_own_replies_are_made(bots, github):
    github.add_issue("Windows", GLIBC_ERROR, by="kim")
    assert "no release is published" in bots.triage().detail
    bots.configure(replies=WINDOWS)
    with pytest.raises(PublishError, match="nothing is published"):
        bots.triage(at="mistyped")
    assert github.writes == []
    assert bots.triage().comment == "Use **WSL**. cc @acme/gpu"
