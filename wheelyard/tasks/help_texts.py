"""What `--help` says of each option, and a task's help page."""

import inspect
import textwrap
from collections.abc import Callable, Mapping

VERBOSITY_FLAGS = {
    "verbose": "Show all output of Bazel and other programs, as it comes.",
    "quiet": "Show only warnings, errors and the result.",
}
OPTIONS = VERBOSITY_FLAGS | {
    "abandon": "Free this version, if it is claimed and its files are lost.",
    "all": "Every tracked file, changed or not.",
    "allow": "A break to accept, as KIND:SUBJECT or a glob. May repeat.",
    "allow_dirty": "Send it to a bucket or an index, although no commit has all of its inputs.",
    "anonymous": "Read the destination without credentials.",
    "as_version": "The wheels' version, such as the one that `preflight` gives.",
    "at": "A folder, or gs://bucket/prefix. Default: publish.to, or for bisect the nightlies'.",
    "bad": "The commit at which the task fails. Default: HEAD.",
    "base": "The commit or branch that the change started from. Default: the default branch.",
    "built": "Publish the wheels that `build` left in this folder and its subfolders.",
    "clear_unused": "Delete the toolchains and downloads that no project uses.",
    "connections": "How many transfers at once. Default: 16.",
    "coverage": "Report which C and C++ lines the tests reach.",
    "dependents": "Also the files that import a changed or deleted module.",
    "dry_run": "Do everything but write to the destination, or to GitHub.",
    "exclude": "A module, path or glob to leave out. May repeat.",
    "external_libraries": "Libraries that another package brings, such as 'libtorch*'. May repeat.",
    "files": "Also attach the wheels and sdists.",
    "good": "A commit at which the task passed. Default: that of the last nightly in --at.",
    "grouped": "Group the builds, one group for each CI runner.",
    "include": "A folder of further wheels and sdists of this version. May repeat.",
    "index": "A package index to upload to with twine: its upload URL, or a name such as pypi.",
    "jobs": "How many workers. Default: one for each core that may be used.",
    "keep": "Keep this many of the newest nightlies.",
    "label": "The label of the issues. Default: rollback, or `failing run`.",
    "list": "Build one wheel of each distribution, print its files, and keep nothing.",
    "max_size": "Fail a wheel that is larger than this, such as 100MB or 1.5GiB.",
    "name": "What is failing, for the title. Default: the workflow's name.",
    "new": "The later wheel, or a folder of wheels.",
    "new_only": "Only the findings that the base did not have.",
    "nightly": "Make the version a .dev one, from the commit's time.",
    "no_bazel": "Only read the BUILD files, which misses what macros define.",
    "no_cache": "Neither reuse results nor keep them.",
    "number": "An issue or a pull request. Default: the one that started the workflow.",
    "old": "The earlier wheel, a folder of wheels, or a requirement such as brotli==1.1.0.",
    "older_than": "Keep the nightlies that were published within this many days.",
    "only": "Only the builds that match this glob, such as 'cp312-*'. May repeat.",
    "out": "The folder for the wheels. Default: dist/ in the project.",
    "partial": "Publish although builds of the matrix are missing.",
    "passed": "The run has passed, so close its issue.",
    "path": "A wheel, or a folder of wheels.",
    "pattern": "Another regular expression for rollbacks, with a group pr or commit. May repeat.",
    "python": "The Python whose packages imports find. Default: the active one, or .venv.",
    "range": "The commits A..B, in place of those of a push.",
    "rcfile": "A pylint config, in place of the project's own.",
    "reason": "The reason, which pip shows to anyone who installs the version.",
    "repo": "OWNER/NAME. Default: GITHUB_REPOSITORY, or else the remote origin.",
    "reports": "A folder with the error.json and bisect.json of failed jobs.",
    "sanitize": "address, undefined or thread. For `try`, cuda.",
    "since": "The commits since a date, or an age such as '3 days', in place of those of a push.",
    "test": "Run the Bazel tests first, and put their result into the records.",
    "time_limit": "When to stop, such as 30m. The same command then goes on. Default: 2h.",
    "to": "A folder, or gs://bucket/prefix.",
    "undo": "Make a yanked version live again.",
    "upgrade": "Choose the newest packages again, also for what is locked.",
    "version": "A published version.",
    "workflows_from": "wheelyard on GitHub, as OWNER/REPO@REF. Default: the installed one.",
    "yes": "Delete what the plan lists, without asking.",
}

_VALUE_NAMES = {
    "DEST": "at to",
    "DIR": "built include out reports",
    "GLOB": "exclude external_libraries only",
    "N": "connections jobs keep number",
    "VERSION": "abandon as_version version",
    "BREAK": "allow",
    "DAYS": "older_than",
    "FILE": "python rcfile",
    "KIND": "sanitize",
    "REF": "bad base good",
    "TIME": "time_limit",
    "SIZE": "max_size",
    "OWNER/REPO@REF": "workflows_from",
}


def page(name: str, run: Callable[..., None], texts: Mapping[str, str], remainder: str) -> str:
    """`remainder` is the program that gets the arguments after `--`."""
    arguments, flags = {}, {}
    for option, parameter in list(inspect.signature(run).parameters.items())[1:]:
        if parameter.default is parameter.empty:
            arguments[option.upper()] = texts[option]
            continue
        known = (one for one, options in _VALUE_NAMES.items() if option in options.split())
        value = "" if parameter.default is False else f" {next(known, option.upper())}"
        flags[f"--{option.replace('_', '-')}{value}"] = texts[option]
    more = [f"[-- ARGUMENTS FOR {remainder.upper()}]"] if remainder else []
    summary, _, example = (inspect.getdoc(run) or "").partition("\n\n")
    lines = [" ".join(["Usage: wheelyard", name, *arguments, "[FLAGS]", *more]), "", summary]
    for heading, rows in (("Arguments", arguments), ("Flags", flags)):
        lines += ["", f"{heading}:"] if rows else []
        for label, text in rows.items():
            start = f"  {label:<22}  "
            lines += textwrap.wrap(text, 100, initial_indent=start, subsequent_indent=" " * 26)
    return "\n".join([*lines, "", example])
