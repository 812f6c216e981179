import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelyard.core import console

PIECES = st.sampled_from([":", "::", "##", "[", "\n", "\r", " ", "\t", "\x1b[2J", "\x00", "error"])


@given(st.lists(PIECES).map("".join))
def test_no_text_becomes_a_command_to_a_runner_or_a_terminal(text):
    shown = console.sanitize(text)
    assert not re.search(r"[\r\x1b\x00]|##\[", shown)
    assert not any(line.lstrip().startswith("::") for line in shown.split("\n"))


def test_ordinary_text_is_unchanged():
    text = "core/ops.cc:3: error: 'std::é' is not a type\n\t^~~"
    assert console.sanitize(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "https://user:hunter2hunter2@example.invalid/simple",
        "--remote_header=x-api-key=hunter2hunter2 --other",
        "'--bes_header=Authorization=Bearer hunter2hunter2' --other",
        "https://example.invalid/t/hunter2hunter2/conda-forge/noarch",
        "https://example.invalid/api/t/hunter2hunter2/own-channel/linux-64/a.conda",
        "https://example.invalid/t/hunter2hunter2/repo/main",
        "remote_header=x-api-key=hunter2hunter2 --other",
    ],
)
def test_credentials_are_hidden(text):
    assert "hunter2" not in console.sanitize(text)
    assert console.sanitize(text).endswith(text[-7:])


@pytest.mark.parametrize(
    ("variable", "opening", "closing"),
    [
        ("GITHUB_ACTIONS", "::group::Build it", "::endgroup::"),
        ("GITLAB_CI", "section_start:", "section_end:"),
    ],
)
def test_a_ci_log_folds_the_detail_and_not_the_verdict(
    monkeypatch, capsys, variable, opening, closing
):
    monkeypatch.setenv(variable, "true")

    def fail():
        with console.step("Build it") as step:
            step.show("detail")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail()
    pattern = f"{opening}.*detail.*{closing}.*\nFAILED  Build it"
    assert re.search(pattern, capsys.readouterr().err, re.DOTALL)


@pytest.mark.parametrize(
    "text",
    [
        "https://forum.example.invalid/t/some-long-name/12",
        "pip install --find-links /srv/t/some-long-name/latest tiny",
        "ssh://git@example.invalid/tiny.git",
        "max_header=1024",
    ],
)
def test_what_only_resembles_a_secret_is_shown(text):
    assert console.sanitize(text) == text


def test_the_token_of_the_conda_mirror_is_hidden_in_any_path(monkeypatch):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://example.invalid/t/hunter2")
    assert console.sanitize("GET /t/hunter2/x failed") == "GET /t/***/x failed"
