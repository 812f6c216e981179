"""Run `twine check`, which validates the metadata and renders the description."""

import io
import logging
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path

from twine.commands import check
from twine.exceptions import TwineException


def problems(path: Path) -> Iterator[str]:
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
