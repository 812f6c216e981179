"""The Python API: what is a break, what is not, and what cannot be told."""

import pytest

from support.comparing import breaks, compare_files, compare_folders, names
from support.wheels import make_wheel, with_record

INIT = "pkg/__init__.py"
EXTENSION = "pkg/ext.cpython-312-darwin.so"
DATACLASS = "from dataclasses import dataclass\n@dataclass\n"
OVERLOAD = "from typing import overload\n@overload\ndef f(a): ...\n@overload\ndef f(a, {}): ...\n"
DEPRECATED = """
_OLD = {"OLD": "NEW"}
def __getattr__(name):
    if name in _OLD: return 1
    if name == "EXPIRED": raise AttributeError(name)
"""
STUB = "def f(): ...\nclass A:\n def m(self): ..."
PROPERTY = "class A:\n @property\n def x(self): ...\n"

BREAKS = [
    ({INIT: "", "pkg/a/__init__.py": "x = 1", "pkg/a/b.py": ""}, "", "module-removed:pkg.a"),
    ({"space/a.py": "", "space/b.py": ""}, {"space/a.py": ""}, "module-removed:space.b"),
    ({INIT: "", EXTENSION: "code"}, "", "module-removed:pkg.ext"),
    ("def f(): ...", "", "name-removed:pkg.f"),
    ("a, b = 1, 2", "a = 1", "name-removed:pkg.b"),
    ("a = 1", "a = 1\ndel a", "name-removed:pkg.a"),
    ("__all__ = ['f']\ndef f(): ...", "__all__ = ['f']", "name-removed:pkg.f"),
    ("__all__ = []\n__all__.append('f')\nf = 1", "__all__ = []", "name-removed:pkg.f"),
    ("__all__ = [n for n in dir()]\nf = 1", "__all__ = [n for n in dir()]", "name-removed:pkg.f"),
    ("__all__ = []\ndef _export(f): __all__.append(f)\ng = 1", "", "name-removed:pkg.g"),
    ({"m.pyi": "__all__: list[str]\nf: int"}, {"m.pyi": "__all__: list[str]"}, "name-removed:m.f"),
    (DEPRECATED, "", "name-removed:pkg.OLD"),
    ("from os import sep as sep", "", "name-removed:pkg.sep"),
    ("f = 1", "import typing\nif typing.TYPE_CHECKING: f = 1", "name-removed:pkg.f"),
    ("f = 1", "def __getattr__(name): raise AttributeError(name)", "name-removed:pkg.f"),
    (
        "__all__ = ['a', 'b']\na = b = 1",
        "__all__ = ['a']\na = b = 1",
        "name-unexported:pkg.b",
    ),
    (
        {INIT: "from ._impl import f", "pkg/_impl.py": "def f(): ..."},
        {INIT: "", "pkg/_impl.py": "def f(): ..."},
        "name-removed:pkg.f",
    ),
    (
        {INIT: "from ._impl import *", "pkg/_impl.py": "import os\ndef f(): ..."},
        {INIT: "from ._impl import *", "pkg/_impl.py": ""},
        "name-removed:pkg.f",
    ),
    (
        {INIT: "from ._v2 import nn", "pkg/_v2/nn.py": "def relu(): ..."},
        {INIT: "from ._v2 import nn", "pkg/_v2/nn.py": ""},
        "name-removed:pkg.nn.relu",
    ),
    (
        {"pkg/lax.py": "from pkg._src import add", "pkg/_src.py": "def add(a, b): ..."},
        {"pkg/lax.py": "from pkg._src import add", "pkg/_src.py": "def add(a): ..."},
        "parameter-removed:pkg.lax.add(b)",
    ),
    (
        {INIT: "from .run import run", "pkg/run.py": "def run(a): ..."},
        {INIT: "from .run import run", "pkg/run.py": "def run(): ..."},
        "parameter-removed:pkg.run(a)",
    ),
    ("class A:\n def __len__(self): ...", "class A: ...", "name-removed:pkg.A.__len__"),
    ("class A:\n def __init__(self): self.x = 1", "class A: ...", "name-removed:pkg.A.x"),
    (
        "class A:\n def m(self): ...\nclass B(A): ...",
        "class A: ...\nclass B(A): ...",
        "name-removed:pkg.A.m",
    ),
    (
        "class _A:\n def m(self): ...\nclass B(_A): ...\nclass C(B): ...",
        "class _A: ...\nclass B(_A): ...\nclass C(B): ...",
        "name-removed:pkg.B.m",
    ),
    ("class A: ...", "def A(): ...", "kind-changed:pkg.A"),
    ("def f(): ...", "async def f(): ...", "kind-changed:pkg.f"),
    ("def f(): ...", "f = 3", "kind-changed:pkg.f"),
    (PROPERTY, "class A:\n def x(self): ...", "kind-changed:pkg.A.x"),
    (PROPERTY + " @x.setter\n def x(self, v): ...", PROPERTY, "kind-changed:pkg.A.x"),
    ("class E(ValueError): ...", "class E(Exception): ...", "base-removed:pkg.E(ValueError)"),
    ("def f(a, b): ...", "def f(a): ...", "parameter-removed:pkg.f(b)"),
    ("def f(**k): ...", "def f(): ...", "parameter-removed:pkg.f(**kwargs)"),
    ("def f(a=1): ...", "def f(a): ...", "parameter-required:pkg.f(a)"),
    ("class A: ...", "class A:\n def __init__(self, a): ...", "parameter-required:pkg.A(a)"),
    (
        DATACLASS + "class A:\n a: int",
        DATACLASS + "class A:\n a: int\n b: int",
        "parameter-required:pkg.A(b)",
    ),
    ("def f(a=1): ...", "def f(b=1, a=1): ...", "parameter-moved:pkg.f(a)"),
    ("def f(a): ...", "def f(*, a): ...", "parameter-kind-changed:pkg.f(a)"),
    ("def f(a=1): ...", "def f(a=2): ...", "default-changed:pkg.f(a)"),
    ("_N = 1\ndef f(a=_N): ...", "_N = 2\ndef f(a=_N): ...", "default-changed:pkg.f(a)"),
    ({"ext.pyi": "def f(a): ..."}, {"ext.pyi": "def f(): ..."}, "parameter-removed:ext.f(a)"),
    (
        {"ext.pyi": OVERLOAD.format("b, c=1")},
        {"ext.pyi": OVERLOAD.format("b")},
        "parameter-removed:ext.f(c)",
    ),
    ({"m.py": "", "m.pyi": "class T: ..."}, {"m.py": "", "m.pyi": ""}, "name-removed:m.T"),
    ({"m.py": "f = 1", "m.pyi": "f: int"}, {"m.py": "", "m.pyi": "f: int"}, "name-removed:m.f"),
    ({EXTENSION: "code", "pkg/ext.pyi": "a: int"}, {EXTENSION: "code"}, "stub-removed:pkg.ext"),
    ({"tiny-1.0.data/platlib/m.py": "f = 1"}, {"m.py": ""}, "name-removed:m.f"),
]

COMPATIBLE = [
    ("def _f(): ...\nclass A:\n def _m(self): ...", "class A: ..."),
    ({INIT: "", "pkg/_a.py": "f = 1", "pkg/tests/test_a.py": "def test(:"}, ""),
    ("__all__ = ['a']\na = b = 1", "__all__ = ['a']\na = 1"),
    ("OLD = 1", DEPRECATED),
    (
        {"a.py": "from b import *", "b/__init__.py": "__all__ = ['c']", "b/c.py": ""},
        {"a.py": "from b import *", "b/__init__.py": "__all__ = list(_names)", "b/c.py": ""},
    ),
    ("a = b = 1", "__all__ = ['a']\na = b = 1"),
    ("import os, logging, typing\nlog = logging.getLogger()\nT = typing.TypeVar('T')", ""),
    ("for x in (): pass\nif __name__ == '__main__': args = 1", ""),
    ("from typing import TYPE_CHECKING\nif TYPE_CHECKING: Alias = int", ""),
    ("import typing\n__all__ = ['A']\nif typing.TYPE_CHECKING: A = int",) * 2,
    ("a = 1", "import typing\nif typing.TYPE_CHECKING: pass\nelse: a = 1"),
    ({"m.py": "from _u import f\nf()", "_u.py": "def f(): ..."}, {"m.py": ""}),
    ("def f(a): ...", {INIT: "from ._new import f", "pkg/_new.py": "def f(a): ..."}),
    ("def f(a): ...", {INIT: "from .f import f", "pkg/f.py": "def f(a): ..."}),
    ("class A: ...\nclass B(A): ...", "class N: ...\nA = N\nclass B(N): ..."),
    ("def f(a): ...", "class f:\n def __init__(self, a): ..."),
    ("def f(a): ...", "f = make()"),
    ("class A:\n def m(self): ...", "class B:\n def m(self): ...\nclass A(B): ..."),
    ("class A(dict):\n def get(self, k): ...\n def __repr__(self): ...", "class A(dict): ..."),
    ("class E(Exception): ...", "class E(KeyError): ..."),
    ("class E(IOError): ...", "class E(OSError): ..."),
    ("class A(object): ...", "class A: ..."),
    ("class A:\n def __init__(self): self.x = 1", "class A:\n def _set(self): self.x = 1"),
    ("class A:\n def __init__(self): self.x = 1", PROPERTY),
    ("class A:\n def m(self, a): ...", "class A:\n @staticmethod\n def m(a): ..."),
    ("class A:\n def __add__(self, a): ...", "class A:\n def __add__(self, other): ..."),
    ("def f(a, /, *rest, **more): ...", "def f(b, /, *args, **kwargs): ..."),
    ("def f(a, _cache=None): ...", "def f(a): ..."),
    ("def f(a: int = 1) -> int: ...", "N = 1\ndef f(a=N): ..."),
    ("_NO = object()\ndef f(a=_NO): ...", "def f(a=None): ..."),
    ("import math\ndef f(a=math.pi): ...", "from math import pi\ndef f(a=pi): ..."),
    ({"m.pyi": "def f(a=...): ..."}, {"m.pyi": "def f(a=3): ..."}),
    ({"m.pyi": "def f(a, b=1): ..."}, {"m.pyi": OVERLOAD.format("b")}),
    (
        "import collections\nclass U(collections.namedtuple('U', 'a')):\n def __new__(c, a): ...",
        "import typing\nclass U(typing.NamedTuple('U', [])):\n def __new__(c, a): ...\n"
        " @property\n def host(self) -> str: ...",
    ),
    (
        DATACLASS + "class A:\n a: int\n b: int",
        {
            INIT: "from ._b import *\n" + DATACLASS + "class A(B):\n b: int",
            "pkg/_b.py": DATACLASS + "class B:\n a: int",
        },
    ),
    ({"a.py": "from b import *\nfrom b import x\nx = x", "b.py": "from a import *"},) * 2,
    ("def f(a='é'): ...", {INIT: b"\xef\xbb\xbfdef f(a='\xc3\xa9'):\r\n ...\r\n"}),
    ("def f(a='é'): ...", {INIT: b"# coding: latin-1\ndef f(a='\xe9'): ...\n"}),
    ({INIT: "", "tiny-1.0.dist-info/sboms/a.h": "", "tiny-1.0.dist-info/sboms/b.py": "("}, ""),
]


@pytest.mark.parametrize(("old", "new", "expected"), BREAKS, ids=range(len(BREAKS)))
def test_a_break_is_reported_once_under_its_name(tmp_path, old, new, expected):
    result = compare_files(tmp_path, old, new)
    assert (breaks(result), result.status) == ([expected], "failed")


@pytest.mark.parametrize(("old", "new"), COMPATIBLE, ids=range(len(COMPATIBLE)))
def test_a_compatible_change_is_no_break(tmp_path, old, new):
    result = compare_files(tmp_path, old, new)
    assert (breaks(result), result.status) == ([], "passed")


def test_additions_are_listed_and_break_nothing(tmp_path):
    new = {INIT: "def f(a, b=1): ...\nclass A:\n x = 1\ng = _h = 1", "pkg/sub/more.py": "y = 1"}
    result = compare_files(tmp_path, "def f(a): ...\nclass A: ...", new)
    added = ["module-added:pkg.sub", "name-added:pkg.A.x", "name-added:pkg.g"]
    assert (names(result), result.status) == ([*added, "parameter-added:pkg.f(b)"], "passed")


@pytest.mark.parametrize(
    "new",
    [
        "_LAZY = dict(zip(['f'], _ALL))\ndef __getattr__(name): return _LAZY[name]",
        "def __getattr__(name):\n return getattr(_core, name)",
        "from elsewhere import *",
    ],
)
def test_a_name_that_may_be_supplied_at_run_time_is_not_run(tmp_path, new):
    result = compare_files(tmp_path, "def f(): ...", new)
    assert (breaks(result), [one.subject for one in result.not_run]) == ([], ["pkg.f"])


def test_a_deprecated_base_that_getattr_supplies_is_not_run(tmp_path):
    new = "class B: ...\ndef __getattr__(name):\n if name == 'A': return B"
    result = compare_files(tmp_path, "class A: ...\nclass B(A): ...", new)
    assert breaks(result) == []
    assert [one.subject for one in result.not_run] == ["pkg.B(A)"]


@pytest.mark.parametrize(
    "content", ["def f(:", b"a = '\xff'", "a = 1\0", "a = " + "(" * 500, "a = " + "1+" * 5000 + "1"]
)
@pytest.mark.parametrize("side", ["old", "new"])
def test_source_that_cannot_be_parsed_is_named_and_fails(tmp_path, content, side):
    good, bad = {"m.py": "def f(): ..."}, {"m.py": "def f(): ...", "pkg/_a.py": content}
    result = compare_files(tmp_path, *((bad, good) if side == "old" else (good, bad)))
    (change,) = (one for one in result.changes if one.kind == "unreadable")
    assert (change.subject, result.status) == ("pkg/_a.py", "failed")
    assert change.detail.startswith(f"in the {side} wheel")


def test_no_code_of_a_wheel_is_run(tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\nimport this\nclass A(this.B): ...\n"
    files = {INIT: code, "start.pth": "import pkg"}
    assert breaks(compare_files(tmp_path, files | {"m.py": code}, files)) == ["module-removed:m"]
    assert not (tmp_path / "ran").exists()


def test_an_excluded_module_counts_only_where_it_is_reexported(tmp_path):
    old = {INIT: "from .lab.a import f", "pkg/lab/a.py": "def f(a): ...\ng = 1", "pkg/lab/x.h": ""}
    new = {INIT: old[INIT], "pkg/lab/a.py": "def f(): ...", "pkg/lab/b.py": "("}
    assert names(compare_files(tmp_path, old, new, exclude=("pkg.lab",))) == [
        "parameter-removed:pkg.f(a)"
    ]


def compare_compiled(folder, old, new, files=None):
    for side, version, recorded in (("old", "1.0", old), ("new", "1.1", new)):
        members = {INIT: "from .ext import *", EXTENSION: "code"} | (files or {})
        wheel = make_wheel(folder / side, version, files=members)
        with_record(wheel, compiled_modules={} if recorded is None else {"pkg.ext": recorded})
    return compare_folders(folder)


@pytest.mark.parametrize("stub", [{}, {"pkg/ext.pyi": STUB}, {"pkg/ext/__init__.pyi": STUB}])
def test_a_compiled_module_is_compared_by_its_recorded_names(tmp_path, stub):
    result = compare_compiled(tmp_path, ("A", "A.k", "A.m", "f"), ("A", "A.k"), stub)
    removed = ["pkg.A.m", "pkg.ext.f", "pkg.f"]
    assert (names(result), result.not_run) == ([f"name-removed:{one}" for one in removed], ())


@pytest.mark.parametrize(("old", "new"), [(None, None), (("f",), None), (None, ("f",))])
def test_a_compiled_module_without_both_records_is_not_run(tmp_path, old, new):
    result = compare_compiled(tmp_path, old, new)
    assert (names(result), [one.subject for one in result.not_run]) == ([], ["pkg.ext"])
    assert result.detail.endswith("1 part not run")
