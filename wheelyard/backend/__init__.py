"""The build backend, for `pip install .` (PEP 517) and `pip install -e .` (PEP 660)."""

from collections.abc import Mapping
from pathlib import Path

from wheelyard.backend import hooks
from wheelyard.backend.reporting import reporting
from wheelyard.backend.settings import Given

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

# pylint: disable=unused-argument  # The PEPs fix these names. Metadata is made again, not copied.


def get_requires_for_build_wheel(config_settings: Mapping[str, Given] | None = None) -> list[str]:
    with reporting(config_settings) as settings:
        return hooks.build_requirements(settings)


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Given] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with reporting(config_settings) as settings:
        return hooks.wheel(settings, Path(wheel_directory).absolute()).name


def build_editable(
    wheel_directory: str,
    config_settings: Mapping[str, Given] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with reporting(config_settings) as settings:
        return hooks.editable_wheel(settings, Path(wheel_directory).absolute()).name


def build_sdist(sdist_directory: str, config_settings: Mapping[str, Given] | None = None) -> str:
    with reporting(config_settings) as settings:
        return hooks.sdist(settings, Path(sdist_directory).absolute()).name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Mapping[str, Given] | None = None
) -> str:
    with reporting(config_settings) as settings:
        return hooks.metadata(settings, Path(metadata_directory).absolute()).name


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
get_requires_for_build_editable = get_requires_for_build_sdist = get_requires_for_build_wheel
