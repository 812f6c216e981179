import pytest
import yaml

from wheelyard.ci.init import workflows
from wheelyard.core.errors import UsageError


def job_of(folder, source):
    text = workflows.callers(folder, source, {})[".github/workflows/wheelyard-release.yml"]
    return yaml.safe_load(text)["jobs"]["release"]


@pytest.mark.parametrize("folder", [".", "1.10", "no", 'dé: "jà" #\\1', "__REF__", "🛞"])
def test_any_folder_name_stays_a_yaml_string(folder):
    assert job_of(folder, None)["with"]["project"] == folder


def test_the_source_is_filled_in_or_left_as_a_placeholder():
    assert job_of(".", "acme/yard@v1/x")["uses"] == "acme/yard/.github/workflows/release.yml@v1/x"
    assert job_of(".", None)["uses"] == "OWNER/wheelyard/.github/workflows/release.yml@COMMIT"


@pytest.mark.parametrize(
    ("folder", "source"), [("${{ github.token }}", None), ("a\nb", None), (".", "a/b@c # d")]
)
def test_values_that_would_inject_workflow_syntax_are_refused(folder, source):
    with pytest.raises(UsageError):
        workflows.callers(folder, source, {})
