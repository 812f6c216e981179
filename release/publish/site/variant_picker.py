"""The part of a release's page where a visitor picks a variant, and sees how to install it."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from html import escape

from wheelyard.release.dist.files import identify
from wheelyard.release.publish.catalog.model import Release
from wheelyard.release.publish.storage import layout

_BASE = "URL_OF_THE_DESTINATION/"  # page.js replaces it.
_FRAMEWORK = re.compile(r"(.*?)\.?((?:torch|pt|jax|tensorflow|tf|numpy|pyarrow)[a-z]*\d.*)?")
_HEADINGS = ("CUDA or CPU", "Framework")


def pip_commands(release: Release, label: str, link: Callable[[str], str]) -> dict[str, str]:
    """By `NAME+LABEL`. The pinned label keeps pip from taking PyPI's wheel of that version."""
    wheels, commands = release.of_variant(label).values(), {}
    versions = dict(identify(file.name) for file in wheels)
    for name, version in versions.items():
        words = [] if release.needs_index(name) else ["--no-index"]
        for project in versions:
            words += ["--find-links", link(f"{layout.simple(label)}{project}/{layout.PAGE}")]
        for url in sorted({url for file in wheels for url in file.indexes}):
            words += ["--extra-index-url", url]
        commands[f"{name}+{label}"] = shlex.join(["pip", "install", *words, f"{name}=={version}"])
    return commands


def render(release: Release, root: str) -> Iterator[str]:
    """Without a script, every variant is shown."""
    choices = {label: _choice(label) for label in release.variants}
    default = next((one.variant for one in release.unlabelled.values() if one.variant), None)
    first = choices[default or release.variants[0]]
    asked = [at for at in (0, 1) if any(choice[at] for choice in choices.values())]
    yield '<form class="variants"><fieldset hidden>'
    for at in asked:
        values = dict.fromkeys(choice[at] for choice in choices.values())
        options = "".join(
            f'<option value="{escape(one)}"{" selected" * (one == first[at])}>'
            f"{escape(one or 'none')}</option>"
            for one in values
        )
        yield f"<label>{_HEADINGS[at]}<select>{options}</select></label>"
    yield '</fieldset><p class="absent" hidden>This release has no wheel for that combination.</p>'
    for label, choice in choices.items():
        yield f'<div data-choice="{escape("|".join(choice[at] for at in asked))}">'
        yield f"<h3>{escape(label)}{' (default)' * (label == default)}</h3><p>With pip:</p>"
        start = f'<pre data-root="{root or "."}">'
        for command in pip_commands(release, label, lambda path: _BASE + path).values():
            yield f"{start}{escape(command)}</pre>"
        yield f"<p>With uv, in pyproject.toml:</p>{start}{escape(_uv(release, label))}</pre></div>"
    yield "</form>"


def _choice(label: str) -> tuple[str, str]:
    parts = _FRAMEWORK.fullmatch(label)
    assert parts, "every text matches"
    return parts[1], parts[2] or ""


def _uv(release: Release, label: str) -> str:
    """An explicit index serves only the packages that name it."""
    wheels = release.of_variant(label).values()
    names = sorted({identify(file.name)[0] for file in wheels})
    index = f"{names[0]}-{label}"
    lines = ["[tool.uv.sources]", *(f'{name} = {{ index = "{index}" }}' for name in names)]
    lines += ["", "[[tool.uv.index]]", f'name = "{index}"']
    lines += [f'url = "{_BASE}{layout.simple(label)}"', "explicit = true"]
    for url in sorted({url for file in wheels for url in file.indexes}):
        lines += ["", "[[tool.uv.index]]", f"url = {json.dumps(url)}"]
    return "\n".join(lines)
