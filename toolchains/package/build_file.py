"""Collect the BUILD file of `//wheelyard`, and the symlinks and scripts that it refers to."""

import json
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core.platforms import Platform
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.locked_tools import LockedTools

_EMULATOR_FILES = ("{qemu}/bin/qemu-*", "{qemu}/lib/*.so*", "{sysroot}/lib*/*", "{hook}/*/*.so")


class Package:
    """Macro calls. `links` and `scripts` are keyed by path in the package."""

    def __init__(self) -> None:
        self.calls: list[str] = []
        self.links: dict[str, str] = {}
        self.scripts: dict[str, str] = {}

    def call(self, macro: str, **arguments: object) -> None:
        # JSON's strings, lists and objects are Starlark literals too, except for \\u escapes.
        values = {key: json.dumps(value, ensure_ascii=False) for key, value in arguments.items()}
        lines = "".join(f"    {key} = {value},\n" for key, value in values.items())
        self.calls.append(f"{macro}(\n{lines})\n")


class BuildFile(Package):
    """The package for some platforms, whose links lead into the store."""

    def __init__(self, tools: LockedTools, platforms: Sequence[Platform]) -> None:
        super().__init__()
        self.tools, self.platforms = tools, platforms
        self.components, self.config = tools.components, tools.components.config

    def link(self, component: Component, inner: str = "") -> str:
        """Symlink a component, or a path in it, and return the link's name."""
        folder = self.tools.folder(component).name
        name = f"{folder}-{Path(inner).name}" if inner else folder
        self.links[name] = f"{folder}/{inner}".rstrip("/")
        return name

    def link_libraries(self, platform: Platform) -> list[str]:
        return list(map(self.link, self.components.shared_libraries(platform)))

    def link_emulator(self, platform: Platform) -> dict[str, str]:
        """The symlink names of `qemu`, `sysroot` and `hook`. A native platform has none."""
        links = map(self.link, self.components.to_emulate(platform))
        return dict(zip(("qemu", "sysroot", "hook"), links, strict=False))

    def files_to_run(self, platform: Platform) -> list[str]:
        """Globs of every binary's runfiles. NVIDIA's libraries come with their own targets."""
        links = self.link_emulator(platform)
        globs = [glob.format(**links) for glob in _EMULATOR_FILES] if links else []
        if platform in self.platforms and not self.config.uses_project_compiler:
            globs.append(f"{self.link(self.components.cxx_runtime(platform))}/lib/*")
        return globs
