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
ALL_OF_DIR = "__all__ = [n for n in dir()]\n"
ATTRS = "from attrs import define, field\n@define\nclass A:\n"
ENUM = "import enum\nclass E(enum.IntEnum):\n"
EXPORTER = "__all__ = []\ndef _export(f): __all__.append(f.__name__)\n"
FALLBACK = "try: from ._c import f\nexcept ImportError:\n"
SUBCLASS = "import torch\nclass A(torch.nn.Module):\n"

BREAKS = [
    ({INIT: "", "pkg/a/__init__.py": "x = 1", "pkg/a/b.py": ""}, "", "module-removed:pkg.a"),
    ({INIT: "class AnError: ...", "pkg/a.py": ""}, "class AnError: ...", "module-removed:pkg.a"),
    ({"space/a.py": "", "space/b.py": ""}, {"space/a.py": ""}, "module-removed:space.b"),
    ({INIT: "", EXTENSION: "code"}, "", "module-removed:pkg.ext"),
    ("def f(): ...", "", "name-removed:pkg.f"),
    ("__all__ = ['b']\na, b = 1, 2", "a = 1", "name-removed:pkg.b"),
    ("def a(): ...", "def a(): ...\ndel a", "name-removed:pkg.a"),
    ("__all__ = ['f']\ndef f(): ...", "__all__ = ['f']", "name-removed:pkg.f"),
    ("__all__ = []\n__all__.append('f')\nf = 1", "__all__ = []", "name-removed:pkg.f"),
    (f"{ALL_OF_DIR}def f(): ...", ALL_OF_DIR, "name-removed:pkg.f"),
    ("__all__ = []\ndef _export(f): __all__.append(f)\nclass g: ...", "", "name-removed:pkg.g"),
    ({"m.pyi": "__all__: list[str]\nf: int"}, {"m.pyi": "__all__: list[str]"}, "name-removed:m.f"),
    (DEPRECATED, "", "name-removed:pkg.OLD"),
    ("from os import sep as sep", "", "name-removed:pkg.sep"),
    ("class f: ...", "import typing\nif typing.TYPE_CHECKING: f = 1", "name-removed:pkg.f"),
    ("class f: ...", "def __getattr__(name): raise AttributeError(name)", "name-removed:pkg.f"),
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
    (ENUM + " A = 1\n B = 2", ENUM + " A = 1", "name-removed:pkg.E.B"),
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
    (
        {"m.py": "class f: ...", "m.pyi": "f: int"},
        {"m.py": "", "m.pyi": "f: int"},
        "name-removed:m.f",
    ),
    ({EXTENSION: "code", "pkg/ext.pyi": "a: int"}, {EXTENSION: "code"}, "stub-removed:pkg.ext"),
    ({"tiny-1.0.data/platlib/m.py": "class f: ..."}, {"m.py": ""}, "name-removed:m.f"),
    ("def f(a, *rest): ...", "def f(a, new=0, *rest): ...", "parameter-moved:pkg.f(*args)"),
    ("def f(a, b, c): ...", "def f(b, c): ...", "parameter-removed:pkg.f(a)"),
    ("def f(a=1, b=1): ...", "def f(n=1, a=1, b=1): ...", "parameter-moved:pkg.f(a)"),
    ("def f(a): ...", "def f(b): ...", "parameter-removed:pkg.f(a)"),
    (ATTRS + " a: int = 1", ATTRS + " n: int = 1\n a: int = 1", "parameter-moved:pkg.A(a)"),
    (
        "import attr\n@attr.s\nclass A:\n _a = attr.ib()",
        "import attr\n@attr.s\nclass A:\n _a = attr.ib()\n b = attr.ib(repr=False)",
        "parameter-required:pkg.A(b)",
    ),
    *(
        (
            f"__all__ = ['f']\n{f}\nclass R:\n def m(s): ...",
            f"__all__ = ['f']\n{f}\nclass R: ...",
            "name-removed:pkg.R.m",
        )
        for f in ("def f() -> 'list[R] | None': ...", "def f(): return R()")
    ),
    *(
        (
            f"{form.format('a', 'b')}\na = b = 1",
            f"{form.format('a', 'a')}\na = b = 1",
            "name-unexported:pkg.b",
        )
        for form in (
            "_N = ['{}', '{}']\n__all__ = sorted(_N)",
            "_N = dict()\n__all__ = ['{}', '{}'] + [n for n in _N if n]",
            "_N = {{'{}': 1, '{}': 1}}\n__all__ = [*_N.keys()]",
            "__all__ = '{} {}'.split()",
        )
    ),
    (
        EXPORTER + "@_export\ndef f(): ...",
        EXPORTER + "def f(): ...",
        "name-unexported:pkg.f",
    ),
    (
        {INIT: "from .a import f", "pkg/a.py": "__all__ = ['f']\ndef f(): ..."},
        {INIT: "", "pkg/a.py": ""},
        "name-removed:pkg.f",
    ),
    (
        "class A:\n def m(s): ...\nclass B(A): ...\nclass C(B): ...",
        "class A:\n def m(s): ...\nclass B: ...\nclass C(B): ...",
        "base-removed:pkg.B(A)",
    ),
    (
        "class A:\n def __init__(s): ...\nclass B(A): ...",
        "class A:\n def __init__(s, a): ...\nclass B(A): ...",
        "parameter-required:pkg.A(a)",
    ),
    (
        {INIT: "from . import io\ndef f(): ...", "pkg/io.py": "def g(): ..."},
        {INIT: "from . import io\ndef f(): ...", "pkg/io.py": ""},
        "name-removed:pkg.io.g",
    ),
    (
        "try: from ._c import f\nexcept ImportError:\n def f(a): ...",
        "try: from ._c import f\nexcept ImportError:\n def f(): ...",
        "parameter-removed:pkg.f(a)",
    ),
]

LISTED = [
    ("def f(a,b,c,d,e,g,h=1): ...", "def f(a,b,c,d,e,g,n=1,h=1): ...", "parameter-moved:pkg.f(h)"),
    ({INIT: "", "pkg/a.h": ""}, "", "header-removed:pkg/a.h"),
    (
        "class A:\n 'Doc'\n def m(self, a): ...",
        "class A:\n 'Doc'\n def m(self, b): ...",
        "parameter-removed:pkg.A.m(a)",
    ),
    ("LIMIT = 1", "", "name-removed:pkg.LIMIT"),
    ("class A:\n LIMIT = 1", "class A: ...", "name-removed:pkg.A.LIMIT"),
    ("class A:\n def __init__(self): self.x = 1", "class A: ...", "name-removed:pkg.A.x"),
    ({INIT: "def f(): ...", "pkg/a.py": "def g(): ..."}, "def f(): ...", "module-removed:pkg.a"),
    ({INIT: "", "pkg/test_util.py": "def g(): ..."}, "", "module-removed:pkg.test_util"),
    (
        {INIT: "from .a import f", "pkg/a.py": "def f(): ...\ndef g(a): ..."},
        {INIT: "from .a import f", "pkg/a.py": "def f(): ...\ndef g(): ..."},
        "parameter-removed:pkg.a.g(a)",
    ),
    (SUBCLASS + " def forward(self): ...", SUBCLASS + " ...", "name-removed:pkg.A.forward"),
    ("def f(*args): ...", "def f(arg=None, /): ...", "parameter-removed:pkg.f(*args)"),
    ("def f(a=1): ...", "def f(a=None): ...", "default-changed:pkg.f(a)"),
    ("def f(a=1): ...", "AUTO = Marker()\ndef f(a=AUTO): ...", "default-changed:pkg.f(a)"),
]

COMPATIBLE = [
    (
        {INIT: FALLBACK + " def f(a, b): ...\n def helper(): ...", "pkg/_c.abi3.so": "code"},
        {INIT: FALLBACK + " def f(x): ...", "pkg/_c.abi3.so": "code"},
    ),
    ("def f(_key): ...", "def f(key): ..."),
    ("def f(a=1): ...", "from other import MISSING\ndef f(a=MISSING): ..."),
    ("class A:\n def m(self): ...", "class A: ...\nfor n in ['m']: setattr(A, n, len)"),
    ("class A:\n def m(self): ...", "class A: ...\nA.m = len"),
    (ATTRS + " a: int", ATTRS + " n: int = field(kw_only=True, default=1)\n a: int"),
    ("__all__ = ['a']\na = 1", ALL_OF_DIR + "a = 1"),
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


@pytest.mark.parametrize(("old", "new", "expected"), LISTED, ids=range(len(LISTED)))
def test_what_is_no_certain_break_of_the_declared_api_is_only_listed(tmp_path, old, new, expected):
    result = compare_files(tmp_path, old, new)
    assert (breaks(result), result.status) == ([], "passed")
    assert [one for one in names(result) if "-added:" not in one] == [expected]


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
    removed = ["pkg.A.m", "pkg.f"]
    assert (names(result), result.not_run) == ([f"name-removed:{one}" for one in removed], ())


@pytest.mark.parametrize(("old", "new"), [(None, None), (("f",), None), (None, ("f",))])
def test_a_compiled_module_without_both_records_is_not_run(tmp_path, old, new):
    result = compare_compiled(tmp_path, old, new)
    assert (names(result), [one.subject for one in result.not_run]) == ([], ["pkg.ext"])
    assert result.detail.endswith("1 part not run")


def test_a_large_wheel_is_judged_like_a_small_one(tmp_path):
    """Its modules are parsed by workers, and an unchanged one only once."""
    shared = {
        "pkg/base.py": f"{DATACLASS}class Base:\n a: int",
        "pkg/fast.py": f"{FALLBACK} def f(a): ...",
        "pkg/heir.py": "from .base import Base\nclass Heir(Base): ...",
    }
    old = {**shared, INIT: "from .heir import *\ndef f(a=1): ...", "pkg/bad.py": ""}
    new = {**shared, INIT: "def f(b=1): ...", "pkg/bad.py": "def (", "pkg/_c.py": "def f(): ..."}
    padding = {"pkg/_padding.py": f"# {'x' * 70}\n" * 40_000}
    small = compare_files(tmp_path / "small", old, new)
    large = compare_files(tmp_path / "large", old | padding, new | padding)
    assert {"parameter-removed:pkg.f(a)", "parameter-removed:pkg.fast.f(a)"} <= set(names(small))
    assert large.changes == small.changes
