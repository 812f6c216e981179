"""Answer the main process's requests until it kills this worker or closes the pipe."""

import os
import pickle
import sys
from pathlib import Path
from typing import BinaryIO

from wheelyard.ci.lint.engine import planning
from wheelyard.ci.lint.engine.checking import Session
from wheelyard.ci.lint.engine.linter import Linter, load
from wheelyard.ci.lint.protocol import Configure, CrossCheck, Lint, MakePlan, Open, Parse


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    configure: Configure = pickle.load(requests)
    linter = load(configure.args)
    if configure.redirect:
        _redirect(linter, *map(Path, configure.redirect))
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


def _redirect(linter: Linter, repository: Path, checkout: Path) -> None:
    """Make every import that would reach `repository` reach `checkout` instead."""
    environment = Path(sys.prefix).resolve()

    def redirected(entry: str) -> str:
        path = Path(entry).resolve()
        installed = environment.is_relative_to(repository) and path.is_relative_to(environment)
        if path.is_relative_to(repository) and not installed:
            return str(checkout / path.relative_to(repository))
        return entry

    sys.path[:] = map(redirected, sys.path)
    linter.config.source_roots = [redirected(root) for root in linter.config.source_roots]
    for mapping in planning.editable_mappings():
        mapping.update({name: redirected(path) for name, path in mapping.items()})
    os.chdir(redirected("."))
    linter.reporter.path_strip_prefix = f"{Path.cwd()}{os.sep}"
