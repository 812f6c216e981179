import pytest
from identify.vendor.licenses import LICENSES

from wheelyard.release.sbom.stage import spdx_id

TEXTS = dict(LICENSES)


@pytest.mark.parametrize("name", ["Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "MIT", "Zlib"])
def test_a_licence_is_recognised_with_a_copyright_line_and_other_line_breaks(name):
    assert spdx_id("Copyright 2020 Kim\r\n" + TEXTS[name].replace(", ", ",\r\n")) == name


@pytest.mark.parametrize("text", ["", "All rights reserved.", TEXTS["MIT"] + TEXTS["Zlib"]])
def test_another_text_gets_no_name(text):
    assert spdx_id(text) == ""
