"""The private names of pylint that the engine uses, and the astroid functions that it patches."""

import ast
import inspect

import pytest
from astroid import modutils, nodes
from astroid.builder import AstroidBuilder
from astroid.manager import AstroidManager
from pylint.checkers.imports import ImportsChecker
from pylint.config import callback_actions
from pylint.lint import PyLinter, Run, expand_modules
from pylint.utils import register_plugins

from wheelyard.ci.lint.engine import linter

PRIVATE_FUNCTIONS = [
    (PyLinter, "_astroid_module_checker", "self"),
    (PyLinter, "_get_asts", "self fileitems data progress_reporter"),
    (PyLinter, "_iterate_file_descrs", "self files_or_modules extra_packages_paths"),
    (PyLinter, "_lint_files", "self ast_mapping check_astroid_module progress_reporter"),
    (PyLinter, "_load_reporters", "self reporter_names"),
    (expand_modules, "_is_ignored_file", "element ignore_list ignore_list_re ignore_list_paths_re"),
]
PRIVATE_ATTRIBUTES = [
    (PyLinter, "_dynamic_plugins"),
    (Run, "_rcfile"),
    (ImportsChecker, "_excluded_edges"),
]
PATCHED_FUNCTIONS = [
    (nodes.Module, "import_module", "self modname relative_only level use_cache"),
    (AstroidManager, "ast_from_module_name", "self modname context_file use_cache"),
    (AstroidBuilder, "delayed_assattr", "self node"),
    (modutils, "file_from_modpath", "modpath path context_file"),
    (modutils, "load_module_from_file", "filepath"),
]


@pytest.mark.parametrize(("owner", "name", "parameters"), PRIVATE_FUNCTIONS + PATCHED_FUNCTIONS)
def test_a_function_keeps_its_name_and_parameters(owner, name, parameters):
    assert list(inspect.signature(getattr(owner, name)).parameters) == parameters.split()


@pytest.mark.parametrize(("owner", "name"), PRIVATE_ATTRIBUTES)
def test_a_private_attribute_is_still_set(owner, name):
    assert f"self.{name}" in inspect.getsource(owner.__init__)


def test_pylint_still_calls_the_functions_that_are_replaced():
    assert "linter._load_reporters(" in inspect.getsource(callback_actions)
    assert "modutils.load_module_from_file(" in inspect.getsource(register_plugins)


def test_every_private_name_that_the_linter_uses_is_listed_here():
    tree = list(ast.walk(ast.parse(inspect.getsource(linter))))
    used = {node.attr for node in tree if isinstance(node, ast.Attribute)}
    used |= {node.name for node in tree if isinstance(node, ast.alias)} | set(vars(linter.Linter))
    private = {name for name in used if name.startswith("_") and not name.startswith("__")}
    ours = {"_check_module", "_abc_impl"}
    assert private - ours == {row[1] for row in PRIVATE_FUNCTIONS + PRIVATE_ATTRIBUTES}


def test_the_linter_overrides_nothing_by_accident():
    methods = {name for name, value in vars(linter.Linter).items() if inspect.isfunction(value)}
    assert methods & set(dir(PyLinter)) == {"check", "add_message", "_load_reporters"}
