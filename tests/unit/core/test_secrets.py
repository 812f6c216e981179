import pytest

from wheelyard.core import secrets


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("--action_env=NAME=hunter2 --keep_going", "--action_env=NAME=*** --keep_going"),
        ("'build' options: --repo_env A=1", "'build' options: --repo_env A=***"),
        ("--host_action_env=A=b --test_env=C=d", "--host_action_env=A=*** --test_env=C=***"),
        ("--define=api_key=hunter2", "--define=api_key=***"),
        ("gcc -DTOKEN=hunter2 -c a.c", "gcc -DTOKEN=*** -c a.c"),
        ("--//flags:password=hunter2", "--//flags:password=***"),
        (
            "https://host/a.whl?private_token=hunter2&b=1",
            "https://host/a.whl?private_token=***&b=1",
        ),
        ("--action_env=PATH --define=tokenizer=fast", "--action_env=PATH --define=tokenizer=fast"),
        ("token = lexer.next()", "token = lexer.next()"),
    ],
)
def test_a_flags_secret_is_hidden(text, shown):
    assert secrets.redact(text) == shown


def test_an_argument_is_hidden_to_its_end():
    assert secrets.redact_argument("--action_env=A=two words") == "--action_env=A=***"
    assert secrets.redact_argument("--action_env=A=1", only_named=True) == "--action_env=A=1"
    assert secrets.redact_argument("--repo_env=TOKEN_2=1", only_named=True).endswith("=***")


def test_a_secret_of_the_environment_is_hidden_anywhere(monkeypatch, tmp_path):
    monkeypatch.setenv("CI_JOB_TOKEN", "glcbt-0123456789")
    monkeypatch.setenv("SHORT_TOKEN", "1")
    monkeypatch.setenv("SOME_CREDENTIALS", str(tmp_path))
    secrets.hide_environment()
    assert secrets.redact(f"1 <glcbt-0123456789> {tmp_path}") == f"1 <***> {tmp_path}"


@pytest.mark.parametrize(
    ("url", "is_secret"),
    [
        ("https://kim:hunter2@host/a.whl", True),
        ("git+https://ghp_0123@host/a.git@v1", True),
        ("https://host/a.whl?X-Amz-Signature=0123", True),
        ("git+ssh://kim:hunter2@host/a.git", True),
        ("git+ssh://git@host/a.git@v1", False),
        ("git+https://host/a.git@v1", False),
        ("https://__token__:${TOKEN}@host/a.whl", False),
        ("https://medium.example/@kim?page=2", False),
    ],
)
def test_a_url_with_credentials_is_found_and_not_repeated(url, is_secret):
    found = secrets.urls_with_credentials(f"Requires-Dist: a @ {url} ; os_name == 'posix'")
    assert ["***" in one for one in found] == [True] * is_secret


@pytest.mark.parametrize("name", ["DB_PASS", "GH_PAT", "NPM_AUTH", "SIGNING_KEY", "KEYBOARD"])
def test_a_variable_with_a_short_word_for_a_secret_is_hidden(monkeypatch, name):
    monkeypatch.setenv(name, value := f"value-of-{name}")
    secrets.hide_environment()
    assert (secrets.redact(value) == "***") == (name != "KEYBOARD")
