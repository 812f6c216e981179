import pytest

from support.linting import write_files
from wheelyard.ci.lint import dependents

PACKAGE = {
    "src/pkg/__init__.py": "from .core import work as labour\nfrom .other import rest\n",
    "src/pkg/other.py": "rest = 1\n",
    "src/pkg/starred.py": "from pkg.core import *\n",
}


@pytest.mark.parametrize(
    ("file", "text", "depends"),
    [
        ("tests/a.py", "import pkg.core", True),
        ("tests/a.py", "from pkg import core as heart", True),
        ("tests/a.py", "def late():\n    from pkg.core import work", True),
        ("src/pkg/a.py", "from . import core", True),
        ("src/pkg/sub/a.py", "from ..core import work", True),
        ("src/pkg/sub/a.py", "from .. import labour", True),
        ("tests/a.py", "from pkg import labour", True),
        ("tests/a.py", "import pkg\npkg.labour()", True),
        ("tests/a.py", "from pkg.starred import anything", True),
        ("tests/a.py", "\N{BOM}from pkg.core import work\r\n", True),
        ("tests/a.py", "from pkg.core import work\nnewer ?? syntax", True),
        ("tests/a.py", "from pkg import rest", False),
        ("tests/a.py", "import pkg\npkg.rest", False),
        ("tests/a.py", "import core", False),
        ("tests/a.py", "from elsewhere.core import work  # pkg.core", False),
        ("src/pkg/sub/a.py", "from . import core", False),
    ],
)
def test_importers_of_a_deleted_module_are_found(tmp_path, file, text, depends):
    write_files(tmp_path, PACKAGE | {file: text})
    found = dependents.find(tmp_path, ["src/pkg/core.py"], [*PACKAGE, file])
    assert found == {"src/pkg/__init__.py", "src/pkg/starred.py"} | ({file} if depends else set())


@pytest.mark.parametrize(
    ("api", "use"),
    [
        ("from .core import work", "import pkg\npkg.api.work()"),
        ("from .core import work", "from pkg import api\napi.work()"),
        ("from . import core\nlabour = core.work", "from pkg.api import labour"),
        ("from .core import Base\nclass Kid(Base): ...", "from pkg.api import Kid"),
    ],
)
def test_a_use_through_another_module_is_followed(tmp_path, api, use):
    files = {"pkg/__init__.py": "from . import api", "pkg/api.py": f"{api}\nrest = 1"}
    files |= {"use.py": use, "other.py": "import pkg\nfrom pkg.api import rest"}
    write_files(tmp_path, files)
    assert dependents.find(tmp_path, ["pkg/core.py"], files) & {"use.py", "other.py"} == {"use.py"}
