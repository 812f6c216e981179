from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from wheelyard.core.nightlies import version_of as nightly_of
from wheelyard.core.version import following, newest_of_series, next_post_release

VERSIONS = st.from_regex(r"1\.[01](\.0)?(rc1)?(\.post[0-3])?(\.dev1)?(\+cu)?", fullmatch=True).map(
    Version
)


@given(VERSIONS, st.lists(VERSIONS, max_size=8))
def test_a_post_release_is_free_and_newer_and_of_the_same_release(version, published):
    chosen = next_post_release(newest_of_series(version, published))
    assert chosen not in published
    assert chosen > version
    assert Version(chosen.base_version) == Version(version.base_version)


TIMES = st.datetimes(datetime(2000, 1, 1), timezones=st.just(UTC))


@given(st.lists(VERSIONS, max_size=4), TIMES, TIMES)
def test_nightlies_sort_by_time_and_between_the_tags_and_the_next_release(tags, first, second):
    upcoming = following(tags)
    earlier, later = (nightly_of(upcoming, time) for time in sorted([first, second]))
    assert earlier <= later < upcoming
    assert all(tag < earlier for tag in tags if not tag.is_devrelease)
