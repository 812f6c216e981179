"""Which of a wheel's binaries get their symbols published, and what is said of the others."""

import subprocess

import pytest

from support.symbols import make_wheel_with_symbols
from support.wheels import Compilers, make_wheel
from wheelyard.core.errors import CheckError
from wheelyard.release.dist import output
from wheelyard.release.dist import symbols_folder as folder
from wheelyard.release.elf import reader
from wheelyard.release.repair import strip, symbols

SOURCE = "int answer(void) { return 42; }"


def test_each_binary_without_full_symbols_is_named(tmp_path, capfd):
    compilers, debug = Compilers(tmp_path / "project"), tmp_path / "debug"
    flags = {
        "full.so": ("-g", "-Wl,--build-id=0xabcd"),
        "no_lines.so": ("-Wl,--build-id=0x1234",),
        "no_id.so": ("-g",),
        "tiny.libs/libgomp-0123.so.1": (),
        "stripped.so": ("-s",),
        "unstripped.o": ("-g", "-c"),
    }
    paths = {name: compilers.link(name, SOURCE, *flags[name]) for name in flags}
    for name in list(flags)[:4]:
        binary, paths[name] = reader.read(name, paths[name]), paths[name].with_suffix(".out")
        strip.write_stripped(binary, paths[name], debug, compilers.tool("objcopy"))
    paths["static.a"] = tmp_path / "static.a"
    subprocess.run(
        [compilers.tool("ar"), "rc", paths["static.a"], paths["unstripped.o"]], check=True
    )
    wheel = make_wheel(tmp_path, files={name: path.read_bytes() for name, path in paths.items()})
    capfd.readouterr()

    found = symbols.from_folder(debug, wheel.path, is_private=False)
    ids = {one.binary: one.build_id for one in found}
    assert ids == {"full.so": "abcd", "no_lines.so": "1234"}
    assert folder.find(wheel, found[0]).read_bytes() == (debug / "full.so.debug").read_bytes()
    warnings = capfd.readouterr().err.splitlines()
    assert len(warnings) == 4
    for problem, names in {
        "no build id": "no_id.so",
        "no debug information": "no_lines.so",
        "no symbols": "stripped.so",
        "keep their debug information": "unstripped.o, static.a",
    }.items():
        assert [line.rpartition(": ")[2] for line in warnings if problem in line] == [names]
    with pytest.raises(CheckError, match=r"unstripped\.o, static\.a"):
        symbols.from_folder(debug, wheel.path, is_private=True)


def test_the_output_folder_keeps_only_the_symbols_of_its_wheels(tmp_path):
    def build(version, contents):
        wheel = make_wheel_with_symbols(
            tmp_path / "new", version, contents, build="b", matrix=("b",)
        )
        output.move([wheel], tmp_path / "dist")
        return sorted(path.read_bytes() for path in tmp_path.glob("dist/.symbols/*"))

    assert build("1.0", {"01": b"old", "02": b"same"}) == [b"old", b"same"]
    assert build("1.0", {"03": b"new", "02": b"same"}) == [b"new", b"same"]
    assert build("1.1", {}) == []
    assert not (tmp_path / "dist/.symbols").exists()
