"""The manual names the whole public interface."""

import re
import runpy
import tomllib

from msgspec import inspect

from support.projects import REPOSITORY
from wheelyard.core import tables
from wheelyard.core.config import Config, Overrides
from wheelyard.core.placeholders import NAMES
from wheelyard.tasks import namespace

CONFIGURATION, TASKS = "docs/reference/configuration.md", "docs/reference/tasks.md"
COMMON_FLAGS = {"--verbose", "--quiet"}
PAGES = sorted(REPOSITORY.glob("docs/**/*.md"))


def page(name):
    return (REPOSITORY / name).read_text(encoding="utf-8")


def section(name, heading=None):
    """The text under a second-level heading, or by default the text before the first one."""
    text = page(name).split(f"\n## {heading}\n")[1] if heading else page(name)
    return text.partition("\n## ")[0]


def test_the_schema_and_the_reference_are_current():
    """To update them: python docs/write_reference.py"""
    for path, text in runpy.run_path(REPOSITORY / "docs/write_reference.py")["files"]().items():
        assert page(path) == text


def test_the_examples_of_the_keys_are_a_config():
    blocks = re.findall(
        r"(?s)```toml\n\[tool.wheelyard\]\n(.*?)```", section(CONFIGURATION, "Keys")
    )
    config = tables.convert(tomllib.loads("".join(blocks)), Config, "")
    assert (config.cuda.version, list(config.github.partners)) == ("12.9", ["mine"])


def test_each_key_of_a_distribution_has_a_row():
    table = section(CONFIGURATION, "Several distributions")
    cells = "".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE))
    keys = [field.encode_name for field in inspect.type_info(Overrides).fields]
    assert sorted(re.findall(r"`([\w-]+)`", cells)) == sorted(keys)


def test_each_placeholder_is_described():
    table = section(CONFIGURATION, "Placeholders")
    assert [name for name in NAMES if f"`{{{name}}}`" not in table] == []


def test_each_link_leads_to_a_file_and_a_heading():
    for path in (REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *PAGES):
        for name, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", page(path)):
            target = path.parent / name if name else path
            assert target.exists(), (path.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", page(target).lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
                assert anchor in anchors, (path.name, name)


def test_the_readme_lists_each_page():
    listed = re.findall(r"\]\((.*?)\)", section("README.md", "Manual"))
    assert sorted(REPOSITORY / name for name in listed) == [REPOSITORY / "CHANGELOG.md", *PAGES]


def test_each_task_has_a_row_with_its_flags():
    table = section(TASKS)
    assert [flag for flag in COMMON_FLAGS if f"`{flag}`" not in table] == []
    rows = dict(re.findall(r"^\| `([a-z.-]+)( .*?|)` \|", table, re.MULTILINE))
    for context in namespace.to_contexts():
        flags = {flag for flag, argument in context.flags.items() if not argument.positional}
        assert set(re.findall(r"--[\w-]+", rows.pop(context.name))) == flags - COMMON_FLAGS
    assert rows == {}


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in page("README.md").splitlines() if line.endswith("/pytest"))
    assert command in page(".ci/run")
