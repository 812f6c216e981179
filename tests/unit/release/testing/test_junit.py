from xml.etree import ElementTree

import pytest

from wheelyard.release.testing.junit import Report, Tally

MIXED = """<testsuite><testcase/><testcase><skipped/></testcase><testcase status="notrun"/>
<testcase><error/></testcase></testsuite>"""


@pytest.mark.parametrize(
    ("text", "failure", "tally"),
    [
        (MIXED, "exit 1", Tally(1, 1, 2)),
        ("<testsuite><testcase/></testsuite>", "crashed at exit \x00", Tally(1, 1, 0)),
        ("<testsuite><testca", "crashed", Tally(0, 1, 0)),
        ("<testsuite/>", "", Tally(1, 0, 0)),
    ],
)
def test_the_merged_file_agrees_with_the_report_and_the_exit(tmp_path, text, failure, tally):
    (tmp_path / "one.xml").write_text(text)
    report = Report()
    assert report.add("<name>", tmp_path / "one.xml", failure) == tally
    report.write(tmp_path / "all.xml")
    (suite,) = ElementTree.parse(tmp_path / "all.xml").getroot()
    counts = (suite.get("name"), int(suite.get("failures")), int(suite.get("skipped")))
    assert counts == ("<name>", tally.failed, tally.not_run)
