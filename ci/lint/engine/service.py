"""Answer the main process's requests until it kills this worker or closes the pipe."""

import pickle
import sys
from pathlib import Path
from typing import BinaryIO

from wheelyard.ci.lint.engine import planning, search_path
from wheelyard.ci.lint.engine.checking import Session
from wheelyard.ci.lint.engine.linter import load
from wheelyard.ci.lint.protocol import Configure, CrossCheck, Lint, MakePlan, Open, Parse


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    configure: Configure = pickle.load(requests)
    linter = load(configure.args)
    if configure.redirect:
        search_path.redirect(linter, *map(Path, configure.redirect))
    linter.initialize()
    session: Session | None = None
    reply: object = None
    while True:
        sys.stdout.flush()  # Workers are killed, so nothing is flushed at exit.
        pickle.dump(reply, replies)
        replies.flush()
        reply = None
        match pickle.load(requests):
            case MakePlan(files):
                reply = planning.make_plan(linter, configure.args, files)
            case Open(plan, serial):
                session = Session(linter, plan, serial)
            case Parse(source) if session:
                session.parse(source)
            case Lint(source) if session:
                reply = session.lint(source), session.is_over_memory_limit()
            case CrossCheck(map_data, last) if session:
                reply = session.cross_check(map_data, last)
