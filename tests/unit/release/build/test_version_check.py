import ast

import pytest

from wheelyard.release.build.version_check import with_import


@pytest.mark.parametrize(
    ("source", "shift"),
    [
        ('"""Doc\nmore é."""  # Note.\nimport os\n', 0),
        ("\ufeff# Licence.\r\n\r\nimport os\r\n", 0),
        ('"""Doc."""\nfrom __future__ import (\n    annotations,\n)\nimport os\n', 0),
        ("try:\n    pass\nfinally:\n    pass\nimport os\n", 1),
        ("@print\ndef f(): ...\nimport os", 1),
    ],
)
def test_the_check_runs_first_and_keeps_the_docstring_and_the_line_numbers(source, shift):
    before, after = ast.parse(source.encode()), ast.parse(with_import(source.encode()))
    compile(after, "", "exec")
    assert ast.get_docstring(after) == ast.get_docstring(before)
    assert after.body[-1].lineno == before.body[-1].lineno + shift
    code = [one for one in map(ast.unparse, after.body) if not one.startswith(("'", "from __"))]
    assert "_wheelyard_check" in code[0]


@pytest.mark.parametrize("source", [b"", b"# Empty.", b'"""Doc."""\nnew syntax ?\n'])
def test_an_empty_file_and_newer_syntax_get_it_too(source):
    assert (
        b"_wheelyard_check"
        in with_import(source).splitlines()[source.startswith(b"#") or not source]
    )
