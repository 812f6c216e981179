"""The rendered pages."""

import re

from support.publishing import copy_stored_format, publish
from support.wheels import make_sdist, make_wheel
from wheelyard.release.publish.site import links


def test_index_links_have_hashes_requires_python_and_metadata(storage, tmp_path):
    wheel = make_wheel(tmp_path, fields="Requires-Python: >=3.11\n")
    publish(storage, wheel, make_sdist(tmp_path, fields="Requires-Python: <4\n"))
    page = storage.read("simple/tiny/index.html")[0]
    built, source = links.parse(page)
    assert (built.sha256, built.requires_python) == (wheel.record.sha256, ">=3.11")
    assert f'data-dist-info-metadata="{built.metadata}"'.encode() in page
    assert (source.name, source.requires_python, source.metadata) == ("tiny-1.0.tar.gz", "<4", None)


def test_a_release_of_format_2_keeps_its_install_line(tmp_path):
    storage = copy_stored_format(2, tmp_path / "out")
    publish(storage, make_wheel(tmp_path, "3.0"))
    assert re.search(r"--no-index \S+ \S+ tiny==1\.0", storage.read("index.html")[0].decode())
