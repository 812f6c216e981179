"""What a task prints in a CI log."""

from support import cli
from support.projects import BUILD, write_pure, write_tiny


def test_the_log_is_plain_and_its_result_fits_100_columns(tmp_path):
    write_pure(tmp_path, wheel_test={"command": ["python", "-c", f"# {tmp_path}"]})
    done = cli.run("build", cwd=tmp_path)
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "not run  Bazel tests: the config lists no Bazel tests" in done.stdout
    log = (tmp_path / f"wheelyard-artifacts/{BUILD}/try.log").read_text()
    assert "running on glibc 2.17" in log
    assert '{"' not in log + done.stderr


def test_quiet_leaves_warnings_errors_and_the_result(tmp_path):
    cli.commit_all(write_pure(tmp_path, wheel_test={"skip-imports": ["gone"]}))
    cli.run("release", cwd=tmp_path)
    for words in (["release", "--quiet"], ["--quiet", "release"]):
        done = cli.run(*words, cwd=tmp_path)
        assert "Already published 1.0" in done.stdout
        assert [line.partition(" ")[0] for line in done.stderr.splitlines()] == ["warning:"]
    (tmp_path / "tiny/__init__.py").write_text("import absent")
    assert "No module named 'absent'" in cli.error_of("build", "--quiet", cwd=tmp_path)


def test_verbose_shows_all_of_bazels_output_even_when_it_fails(workspace):
    write_tiny(workspace, {"ext.c": "not C"})
    plain, verbose = (
        cli.run("build", *words, cwd=workspace, status=1).stderr.partition("\nerror: ")[0]
        for words in ([], ["--verbose"])
    )
    assert "Build did NOT complete" in verbose
    assert "Build did NOT complete" not in plain
