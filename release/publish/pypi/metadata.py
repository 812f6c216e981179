"""What PyPI asks of core metadata: the standard that `twine check` applies, and more."""

import email.utils
import io
import logging
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

import email_validator
import rfc3986
from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from rfc3986.exceptions import ValidationError
from rfc3986.validators import Validator
from trove_classifiers import classifiers, deprecated_classifiers
from twine.commands import check
from twine.exceptions import TwineException

_WITHOUT_LICENSE_FILES = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3")
_VERSIONS = (*_WITHOUT_LICENSE_FILES, "2.4", "2.5")
_MAX_SUMMARY, _MAX_LABEL = 512, 32
_UNSET = ("", "UNKNOWN")  # distutils writes the latter, and PyPI drops it.


def parse(content: bytes) -> RawMetadata:
    """Return the fields as PyPI gets them. twine sends no License-File before version 2.4."""
    fields = parse_email(content)[0]
    if fields.get("metadata_version") in _WITHOUT_LICENSE_FILES:
        fields.pop("license_files", None)
    return fields


def problems(fields: RawMetadata) -> Iterator[str]:
    if (version := fields.get("metadata_version")) not in _VERSIONS:
        yield f"it has Metadata-Version {version}. Have its build write {_VERSIONS[-1]} or older."
    if (length := len(fields.get("summary", ""))) > _MAX_SUMMARY:
        yield f"its summary has {length} characters. Shorten `description` to {_MAX_SUMMARY}."
    if fields.get("license", "") not in _UNSET and fields.get("license_expression"):
        yield "it has both License and License-Expression. Keep only the expression."
    if "dynamic" in map(str.lower, fields.get("dynamic", [])):
        yield "it lists Dynamic as a dynamic field. Remove that line."
    is_markdown = fields.get("description_content_type", "").lower().startswith("text/markdown")
    if is_markdown and fields.get("description", "").isspace():  # twine renders no Markdown.
        yield "its description is blank, so it does not render. Fill the `readme`, or remove it."
    yield from _address_problems(fields)
    yield from _classifier_problems(fields)
    yield from _url_problems(fields)
    yield from _requirement_problems(fields)


def _address_problems(fields: RawMetadata) -> Iterator[str]:
    for text in (fields.get("author_email", ""), fields.get("maintainer_email", "")):
        addresses = [address for _, address in email.utils.getaddresses([text])]
        if len(addresses) != 1 or addresses[0] in _UNSET:  # PyPI does not check a list.
            continue
        try:
            email_validator.validate_email(addresses[0], check_deliverability=False)
        except email_validator.EmailNotValidError as error:
            yield f"{addresses[0]} is not a public email address. {error} Correct or remove it."


def _classifier_problems(fields: RawMetadata) -> Iterator[str]:
    for classifier in fields.get("classifiers", []):
        if classifier in deprecated_classifiers:
            successors = " or ".join(f'"{one}"' for one in deprecated_classifiers[classifier])
            advice = f"Use {successors}." if successors else "Remove it."
            yield f'the classifier "{classifier}" is deprecated. {advice}'
        elif classifier not in classifiers and classifier not in _UNSET:
            yield (
                f'"{classifier}" is not one of PyPI\'s classifiers. '
                "Correct it, or if it is new, upgrade the package trove-classifiers."
            )


def _url_problems(fields: RawMetadata) -> Iterator[str]:
    plain = (fields.get("home_page", ""), fields.get("download_url", ""))
    urls = [url for url in plain if url not in _UNSET]
    for label, url in fields.get("project_urls", {}).items():
        urls.append(url)
        if not 0 < len(label) <= _MAX_LABEL:
            yield f'the URL label "{label}" has {len(label)} characters. Use 1 to {_MAX_LABEL}.'
    validator = Validator().allow_schemes("http", "https").require_presence_of("scheme")
    validator.check_validity_of("scheme", "host", "port", "path", "query")
    for url in urls:
        try:
            validator.validate(rfc3986.uri_reference(url).normalize())
        except ValidationError:
            yield f'"{url}" is not a valid http or https URL. Correct or remove it.'


def _requirement_problems(fields: RawMetadata) -> Iterator[str]:
    lines = [*fields.get("provides_dist", []), *fields.get("obsoletes_dist", [])]
    for line in (*fields.get("requires_dist", []), *lines):
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            if line in lines:  # twine reports the others.
                yield f'"{line}" is not a valid requirement. Correct or remove it.'
            continue
        if requirement.url:
            yield f"the requirement on {requirement.name} is a direct URL. Give it a version."


def twine_problems(path: Path) -> Iterator[str]:
    """Run `twine check`, which validates the metadata and renders the description."""
    log = io.StringIO()
    handler = logging.StreamHandler(log)
    handler.setLevel(logging.ERROR)  # Its warnings, as of a missing description, stop no upload.
    check.logger.addHandler(handler)
    try:
        with redirect_stdout(io.StringIO()):
            has_failed = check.check([str(path)])
    except TwineException as error:
        yield f"twine cannot upload it. {error}"
        return
    finally:
        check.logger.removeHandler(handler)
    if has_failed:
        details = " ".join(log.getvalue().partition("\n")[2].split())
        yield (
            f"its description does not render as reStructuredText ({details}). "
            "Correct the `readme`, or state its content type."
        )
