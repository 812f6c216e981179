"""`compare` with a requirement as the old release."""

from support import cli, indexes
from support.wheels import make_wheel

FIELDS = """Summary: Small
Home-page: https://example.invalid/
License: MIT
Classifier: Typing :: Typed
Requires-Python: >=3.11
Provides-Extra: fast
Requires-Dist: numpy; extra == 'fast'

A description.
"""


def test_what_the_published_release_had_is_listed(tmp_path):
    files = dict.fromkeys(["fast.py", "pkg/py.typed", "pkg/a.json", "pkg/a.py", "pkg/a.pyi"], "")
    files["tiny-1.1.dist-info/LICENSE"] = "Free"
    files["tiny-1.1.dist-info/entry_points.txt"] = "[pytest11]\ntiny = pkg.a"
    for tag in ("py3-none-manylinux_2_17_x86_64", "py3-none-win_amd64"):
        make_wheel(tmp_path / "index", "1.1", tag=tag, files=files, fields=FIELDS, hashed=True)
    make_wheel(tmp_path / "index", "1.2", hashed=True)
    fields = "Project-URL: Home, https://example.invalid\nLicense-Expression: MIT\n"
    fields += "Requires-Python: >=3.11\n"
    tag = "py3-none-manylinux_2_17_x86_64"
    make_wheel(tmp_path / "dist", "1.3", tag=tag, files={"pkg/a.py": ""}, fields=fields)
    with indexes.serving_wheels(tmp_path / "index") as url:
        options = {"cwd": tmp_path, "env": {"UV_DEFAULT_INDEX": url}}
        result = cli.run_json("compare", "tiny<1.2", "dist", status=1, **options)
        assert "neither a path nor" in cli.error_of(
            "compare", "tiny==9", "dist", status=2, **options
        )
    assert {f"{one['kind']}:{one['subject']}" for one in result["changes"]} == {
        "module-removed:fast",
        "platform-removed:win_amd64",
        "extra-removed:fast",
        *(f"file-lost:pkg/{name}" for name in ("py.typed", "a.json", "a.pyi")),
        "license-lost:LICENSE",
        "metadata-lost:Summary",
        "metadata-lost:Description",
        "metadata-lost:Classifier: Typing :: Typed",
        'metadata-lost:Requires-Dist: numpy; extra == "fast"',
        "metadata-lost:entry point pytest11 tiny",
    }
