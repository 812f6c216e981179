from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from wheelyard.release.version import newest_of_series, next_post_release

VERSIONS = st.from_regex(r"1\.[01](\.0)?(rc1)?(\.post[0-3])?(\.dev1)?(\+cu)?", fullmatch=True).map(
    Version
)


@given(VERSIONS, st.lists(VERSIONS, max_size=8))
def test_a_post_release_is_free_and_newer_and_of_the_same_release(version, published):
    chosen = next_post_release(newest_of_series(version, published))
    assert chosen not in published
    assert chosen > version
    assert Version(chosen.base_version) == Version(version.base_version)
