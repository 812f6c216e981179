"""Find which files pylint would lint, their module names, and the inputs of pylint's setup."""

import re
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from pylint.lint.expand_modules import discover_package_path

from wheelyard.ci.lint.engine import map_reduce, tracing
from wheelyard.ci.lint.engine.linter import Linter
from wheelyard.ci.lint.protocol import ExitRules, Inputs, Plan, SearchPath


def make_plan(linter: Linter, args: Sequence[str], files: Sequence[str]) -> Plan:
    config, fail_on = linter.config, frozenset(linter.fail_on_symbols)
    files = [file for file in files if not _in_ignored_folder(linter, Path(file))]
    roots = tuple(dict.fromkeys(discover_package_path(file, config.source_roots) for file in files))
    sources = linter.list_sources(files, roots)
    editable = {name: path for mapping in editable_mappings() for name, path in mapping.items()}
    sys_path = tuple(str(Path(entry).absolute()) for entry in sys.path)
    return Plan(
        sources=sources,
        findings=linter.take_findings(),
        exit_rules=ExitRules(config.evaluation, config.fail_under, fail_on, config.exit_zero),
        search=SearchPath(str(Path.cwd()), roots, sys_path, editable),
        setup=_setup_inputs(linter),
        runs_init_hook=_has_init_hook(linter, args),
        serial_checkers=map_reduce.serial_checkers(linter),
    )


def editable_mappings() -> Iterator[dict[str, str]]:
    """Yield the tables of setuptools' editable finders, which astroid follows."""
    for finder in sys.meta_path:
        if getattr(finder, "__name__", "") == "_EditableFinder":
            yield sys.modules[finder.__module__].MAPPING


def _in_ignored_folder(linter: Linter, file: Path) -> bool:
    """Test folders as pylint does when it walks a tree: inside a package, only by `ignore`."""
    return any(
        folder.name in linter.config.ignore
        if (folder.parent / "__init__.py").is_file()
        else linter.is_ignored(folder)
        for folder in file.parents[:-1]
    )


def _has_init_hook(linter: Linter, args: Sequence[str]) -> bool:
    """Search the config's text and `args`, because pylint keeps no record of the hook."""
    config = linter.rcfile.read_bytes() if linter.rcfile else b""
    in_config = re.search(rb"^[^#;\n]*init-hook", config, re.MULTILINE | re.IGNORECASE)
    return bool(in_config) or any(arg.startswith("--init-h") for arg in args)


def _setup_inputs(linter: Linter) -> Inputs:
    files = [
        str(linter.rcfile or ""),
        linter.config.spelling_private_dict_file,
        sys.executable,
        str(Path(sys.prefix, "pyvenv.cfg")),
        site.getusersitepackages(),
        *tracing.imported_files(),
    ]
    return Inputs(linter.plugin_names(), tuple(sorted(filter(None, files))))
