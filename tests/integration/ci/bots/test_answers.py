import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import cli
from support.gcs_server import Fault as BucketFault
from support.github_server import Fault
from support.publishing import publish
from support.wheels import make_wheel, with_record
from wheelyard.ci.bots import symptoms, texts
from wheelyard.ci.bots.symptoms import Symptom
from wheelyard.core.errors import PublishError
from wheelyard.core.github_config import Reply
from wheelyard.release.publish import yank
from wheelyard.release.publish.destination import open_destination

GLIBC = "ImportError: /lib64/libc.so.6: version `GLIBC_2.28' not found (required by _core.so)"
ROW = "| 1.0 | tiny | 3.12 | Linux x86_64 | >=2.28 | 12.9 | sm_80, sm_90 and later |"
WINDOWS = {"windows": {"keywords": ["Windows"], "text": "Use **WSL**. cc @acme/gpu\n"}}


def release(folder, to="releases", version="1.0", cuda="12.9"):
    wheel = make_wheel(folder / "dist", version, tag="cp312-cp312-manylinux_2_28_x86_64")
    storage = open_destination(to, folder)
    publish(storage, with_record(wheel, cuda=cuda, gpu_archs=("sm_80", "sm_90")))
    return storage


@pytest.fixture
def issue(bots, github):
    release(bots.folder)
    return github.add_issue("It will not import", GLIBC, by="kim")


@pytest.mark.parametrize(
    ("text", "symptom"),
    [
        (GLIBC, Symptom.GLIBC),
        ("version \u2018glibc_2.2.5\u2019 not\r\n  found", Symptom.GLIBC),
        ("ImportError: libcudart.so.12: cannot open shared object file", Symptom.CUDART),
        ("Could not load dynamic library 'libcudart.so.11.0'", Symptom.CUDART),
        ("\tlibcudart.so.12 => not found", Symptom.CUDART),
        ("Missing `libcudart`", Symptom.CUDART),
        ("It can't find libcudart", Symptom.CUDART),
        ("CUDA error: no kernel image is available for execution", Symptom.KERNEL_IMAGE),
        ("cudaErrorNoKernelImageForDevice", Symptom.KERNEL_IMAGE),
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
def test_what_looks_like_a_failure_to_install(text, symptom):
    assert symptoms.symptoms_in(symptoms.words_of("Help", text)) == [symptom] * bool(symptom)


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
    found = symptoms.replies_to(symptoms.words_of(text, None), {"one": Reply((keyword,), "Hi")})
    assert found == ({"one": "Hi"} if matches else {})


def test_a_workflow_with_no_config_and_no_flag_replies_with_the_table(bots, github, issue):
    issue["body"] += "\n@everyone #7 <img src=x>\n::error::Stop"
    bots.receive({"action": "opened", "issue": {"number": 1}})
    github.permissions = {"issues"}
    planned = cli.run("-R", "github.triage", cwd=bots.folder).stdout
    assert (ROW in planned, github.writes) == (True, [])
    assert cli.run("github.triage", cwd=bots.folder).stdout == "#1 answered: old glibc\n"
    (comment,) = github.comments_on(1)
    assert comment.startswith('<!-- wheelyard {"marker":"answer","format":1} -->\n')
    assert ROW in comment.splitlines()
    assert "ldd --version" in comment
    for private in ("everyone", "<img", "Stop", str(bots.folder)):
        assert private not in comment + planned + bots.summary.read_text()


def test_the_table_follows_the_destination(bots, github, issue):
    storage = release(bots.folder, version="2.0", cuda="13.0")
    assert "| 13.0 |" in bots.triage(dry_run=True).comment
    yank.yank(storage, "2.0", "", dry_run=False)
    assert "| 13.0 |" not in bots.triage().comment


def test_a_long_table_is_cut_and_odd_text_in_it_stays_text():
    table = [("2.0", "@ada | <b>#1\n`")] * 41
    comment = texts.install_help([Symptom.GLIBC], ("Release", "CUDA"), table, None)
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
    assert bots.triage().detail == "it has its reply"
    _strangers, comment = github.comments_on(1)
    assert ROW in comment
    assert comment.endswith("---\n\nUse **WSL**. cc @acme/gpu")


def test_a_persons_token_knows_its_own_reply(bots, github, issue):
    github.account = "hidden-member"
    assert [bots.triage().action for _ in range(2)] == ["answered", "unchanged"]


def test_a_lost_answer_makes_no_second_reply(bots, github, issue):
    github.faults.append(Fault("issues/create-comment", 502, stored=True))
    bots.triage()
    assert github.writes == ["issues/create-comment"]


def test_two_runs_at_once_leave_one_reply(bots, github, issue):
    meeting = threading.Barrier(2, timeout=60)
    github.faults.append(Fault("issues/create-comment", times=2, before=meeting.wait))
    with ThreadPoolExecutor() as pool:
        assert [one.action for one in pool.map(bots.triage, (1, 1))] == ["answered"] * 2
    assert len(github.comments) == 1


def test_some_issues_get_no_reply(bots, github, issue):
    github.locked.add(1)
    github.add_issue("Closed", GLIBC, by="kim")["state"] = "closed"
    github.add_issue("By an app", GLIBC)
    github.add_issue(
        "Rolled back", f'<!-- wheelyard {{"marker":"rollback"}} -->\n{GLIBC}', by="ada"
    )
    github.add_issue("A wish", by="kim")["body"] = None
    github.add_issue("Turned off", GLIBC, by="kim")
    reasons = [bots.triage(number).detail for number in range(1, 6)]
    bots.configure(**{"install-help": False})
    assert [*reasons, bots.triage(6).detail] == [
        *("it is locked", "it is closed"),
        *["a program filed it"] * 2,
        *["no reply fits it"] * 2,
    ]
    assert github.writes == []


def test_with_nothing_published_only_the_projects_own_replies_are_made(bots, github):
    github.add_issue("Windows", GLIBC, by="kim")
    assert "no release is published" in bots.triage().detail
    bots.configure(replies=WINDOWS)
    with pytest.raises(PublishError, match="nothing is published"):
        bots.triage(at="mistyped")
    assert github.writes == []
    assert bots.triage().comment == "Use **WSL**. cc @acme/gpu"


def test_only_a_public_bucket_is_linked_and_an_unreadable_one_delays_the_reply(
    bots, github, bucket, gcs_server
):
    page = release(bots.folder, bucket).link("index.html")
    bots.configure(publish_to=bucket)
    github.add_issue("Help", GLIBC, by="kim")
    assert f"]({page})" in bots.triage(dry_run=True).comment
    gcs_server.faults.append(BucketFault(lambda request: request.mentions("catalog"), 403, times=3))
    with pytest.raises(PublishError, match="cannot use the destination"):
        bots.triage()
    assert github.writes == []
    comment = bots.triage().comment  # The last refusal meets the request without credentials.
    assert ROW in comment
    assert "release page" not in comment
