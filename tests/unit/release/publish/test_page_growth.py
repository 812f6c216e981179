"""Rendering the pages takes work in proportion to the number of releases."""

import cProfile
import pstats

from msgspec.structs import replace

from support.publishing import make_variants, publish
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.site import pages
from wheelyard.release.publish.storage.destination import open_destination


def test_twice_the_releases_take_twice_the_calls(tmp_path):
    storage = open_destination(str(tmp_path / "releases"), tmp_path)
    publish(storage, *make_variants(tmp_path / "dist", "1.0"))
    catalog = catalog_files.read(storage)[0]

    def calls_for(count):
        clones = [replace(catalog.releases[0], version=f"0.{number}") for number in range(count)]
        with cProfile.Profile() as profile:
            pages.render_all(replace(catalog, releases=tuple(clones)), is_bucket=True)
        return pstats.Stats(profile).total_calls

    assert calls_for(200) < 2.1 * calls_for(100)
