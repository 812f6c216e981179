import pytest

from support.projects import load_tiny
from wheelyard.core.errors import ConfigError


def version_in(root, text, **source):
    dynamic = {"version": None, "dynamic": ["version"]}
    loaded = load_tiny(root, {"V": text}, metadata=dynamic, version={"file": "V"} | source)
    return str(loaded.distributions[0].metadata.version)


@pytest.mark.parametrize(
    "text",
    [
        "2.1\n",
        '__version__: Final[str] = "2.1"\n',
        '__version__ = version = "2.1"\n',
        "NAME=tiny\r\nVERSION=2.1\r\n",
        "export VERSION=2.1  # Why\n",
        "VERSION := 2.1\n",
        '"""\nVersion: needs Python >= 3.9\n"""\n__version__ = "2.1"\n',
        "\ufeffv2.1\r\n",
        '"""Doc."""\r\n__version__: str = "2.1"  # Raise me.\r\n',
        "MIN_VERSION = '1'\nVERSION='2.1'\n",
    ],
)
def test_the_version_comes_from_a_file(tmp_path, text):
    assert version_in(tmp_path, text) == "2.1"


def test_a_pattern_finds_the_version_in_any_file(tmp_path):
    assert version_in(tmp_path, "#define V 2.1\r\n", pattern=r"^#define V (.+)$") == "2.1"


@pytest.mark.parametrize(
    ("text", "pattern", "problem"),
    [
        ("version = '1'\nversion = '2'", None, r"several versions \(1, 2\)"),
        ('__version__ = "1.2" + ".3"', None, "V is never run"),
        ('__version__ = "1.2"\n__version__ += ".dev1"', None, "V is never run"),
        ('try: from a import *\nexcept ImportError: __version__ = "0"', None, "V is never run"),
        ("VERSION = 1\nPATCHLEVEL = 4\n", None, "V is never run"),
        ('v2 = "2.3.1"\n__version__ = v2\n', None, "V is never run"),
        ("no number here", None, "finds no version"),
        ("1", "1", "has 0 groups"),
        ("1", "(", "unterminated"),
    ],
)
def test_an_unclear_version_is_refused(tmp_path, text, pattern, problem):
    with pytest.raises(ConfigError, match=problem):
        version_in(tmp_path, text, **({"pattern": pattern} if pattern else {}))


def test_a_version_stands_in_exactly_one_place(tmp_path):
    with pytest.raises(ConfigError, match="is not dynamic"):
        load_tiny(tmp_path, {"V": "2"}, version={"file": "V"})
    with pytest.raises(ConfigError, match='nothing gives "version" a value'):
        load_tiny(tmp_path, metadata={"version": None, "dynamic": ["version"]})


def test_dependencies_come_from_a_file(tmp_path):
    def dependencies_in(text):
        settings = {"metadata": {"dynamic": ["dependencies"]}, "dependencies": {"file": "R"}}
        return list(
            map(
                str,
                load_tiny(tmp_path, {"R": text}, **settings).distributions[0].metadata.dependencies,
            )
        )

    assert dependencies_in("\ufeff# Ours\r\nnumpy>=2  # Why\r\n\r\nsix\r\n") == ["numpy>=2", "six"]
    assert dependencies_in("numpy \\\r\n  >=2\r\nsix \\") == ["numpy>=2", "six"]
    for bad in ("numpy >>2", "numpy==2 --hash=sha256:00"):
        with pytest.raises(ConfigError, match="R:3"):
            dependencies_in(f"six\n\n{bad}\n")
    with pytest.raises(ConfigError, match=r"R:2: .* pip options"):
        dependencies_in("six\n-r other.txt\n")


def test_a_readme_that_is_not_utf8_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"README\.md: not UTF-8"):
        load_tiny(tmp_path, {"README.md": b"caf\xe9"}, metadata={"readme": "README.md"})
