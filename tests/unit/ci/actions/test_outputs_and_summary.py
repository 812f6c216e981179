"""Step outputs and the job summary escape their values."""

from support.runner import outputs_in
from support.wheels import make_wheel, with_record
from wheelyard.ci.actions import outputs, summary
from wheelyard.release import pipeline
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.gate.target import Target


def test_a_line_break_starts_no_other_output(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    outputs.write(version=None, destination="a\nversion=9")
    assert outputs_in(tmp_path / "output") == {"version": "", "destination": "a\nversion=9"}


def test_the_summary_has_an_install_line_only_once_there_is_something_to_install(
    tmp_path, monkeypatch
):
    page = tmp_path / "summary"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(page))
    wheel = with_record(make_wheel(tmp_path), checks=(Check("a|`<b>\n# c", Status.NOT_RUN),))

    def publish(*, dry_run):
        page.write_text("")
        target = Target(str(tmp_path / "gh-1 `@to"), dry_run)
        published = pipeline.publish(wheel.path, target, partial=False)
        summary.add(published)
        return published.outcome.install, page.read_text(encoding="utf-8").splitlines()

    _, lines = publish(dry_run=True)
    assert lines[0].startswith("### Dry run: did not publish `1.0` to `")
    assert "pip install" not in "".join(lines)
    install, lines = publish(dry_run=False)
    assert f"    {install}" in lines
    assert lines[-1].startswith(f"| `{wheel.path.name}` |")
    assert r"`a\|'<b> # c`" in lines[-1].split(" | ")[3]


def test_a_summary_that_cannot_be_written_fails_no_release(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "gone/summary"))
    target = Target(str(tmp_path / "to"), dry_run=True)
    summary.add(pipeline.publish(make_wheel(tmp_path).path, target, partial=False))
    assert "warning: the job summary cannot be written" in capsys.readouterr().err
