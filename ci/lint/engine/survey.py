"""Finds out which files pylint would lint, under which names, and what its set-up rests on."""

# pylint: disable=protected-access  # pylint has no public way to stop short of linting.

import re
import site
import sys
from collections.abc import Sequence
from pathlib import Path

from pylint.checkers import BaseChecker
from pylint.lint.expand_modules import _is_ignored_file, discover_package_path

from wheelyard.ci.lint.engine import spanning, tracing
from wheelyard.ci.lint.engine.configuration import Linter, editable_mappings
from wheelyard.ci.lint.protocol import Gate, Inputs, Plan, SearchPath, Source


def plan(linter: Linter, files: Sequence[str]) -> Plan:
    config = linter.config
    files = [file for file in files if not _in_ignored_folder(linter, Path(file))]
    roots = tuple(dict.fromkeys(discover_package_path(file, config.source_roots) for file in files))
    items = list(linter._iterate_file_descrs(files, extra_packages_paths=roots))
    editable = {name: path for mapping in editable_mappings() for name, path in mapping.items()}
    environment = tuple(str(Path(entry).absolute()) for entry in sys.path)
    return Plan(
        sources=tuple(Source(item.filepath, item.name) for item in items),
        findings=linter.take_findings(),
        gate=Gate(
            config.evaluation,
            config.fail_under,
            frozenset(linter.fail_on_symbols),
            config.exit_zero,
        ),
        search=SearchPath(str(Path.cwd()), roots, environment, editable),
        setup=_setup(linter),
        runs_init_hook=_has_init_hook(linter),
        serial_checkers=tuple(
            checker.name
            for checker in linter.prepare_checkers()
            if type(checker).close is not BaseChecker.close and not spanning.can_merge(checker)
        ),
    )


def _in_ignored_folder(linter: Linter, file: Path) -> bool:
    """pylint tests a folder only when it walks one, and inside a package only by `ignore`."""
    config = linter.config
    return any(
        folder.name in config.ignore
        if (folder.parent / "__init__.py").is_file()
        else _is_ignored_file(
            str(folder), config.ignore, config.ignore_patterns, config.ignore_paths
        )
        for folder in file.parents[:-1]
    )


def _has_init_hook(linter: Linter) -> bool:
    """pylint runs the hook and forgets it."""
    config = linter.rcfile.read_bytes() if linter.rcfile else b""
    in_config = re.search(rb"^[^#;\n]*init-hook", config, re.MULTILINE | re.IGNORECASE)
    return bool(in_config) or any(word.startswith("--init-h") for word in linter.words)


def _setup(linter: Linter) -> Inputs:
    files = [
        str(linter.rcfile or ""),
        linter.config.spelling_private_dict_file,
        sys.executable,
        str(Path(sys.prefix, "pyvenv.cfg")),
        site.getusersitepackages(),
        *tracing.imported_files(),
    ]
    return Inputs(tuple(sorted(linter._dynamic_plugins)), tuple(sorted(filter(None, files))))
