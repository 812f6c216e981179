"""Answers the coordinator's requests until it kills this process or hangs up."""

import pickle
import sys
from typing import BinaryIO

from wheelyard.ci.lint.engine import configuration, survey
from wheelyard.ci.lint.engine.checking import Checking
from wheelyard.ci.lint.protocol import Begin, Conclude, Configure, Lint, Parse, Survey


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    first: Configure = pickle.load(requests)
    linter = configuration.configure(first)
    checking: Checking | None = None
    reply: object = None
    while True:
        sys.stdout.flush()  # Workers are killed, not asked to end.
        pickle.dump(reply, replies)
        replies.flush()
        reply = None
        match pickle.load(requests):
            case Survey(files):
                reply = survey.plan(linter, files)
            case Begin(plan, serial):
                checking = Checking(linter, plan, serial)
            case Parse(source) if checking:
                checking.parse(source)
            case Lint(source) if checking:
                reply = checking.lint(source), checking.is_spent()
            case Conclude(shared, last) if checking:
                reply = checking.conclude(shared, last)
