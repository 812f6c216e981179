"""Which nightlies and uploads a prune deletes."""

import itertools
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from wheelyard.release.publish.catalog.model import Catalog, Release, State
from wheelyard.release.publish.maintain import prune

NOW = datetime(2030, 1, 1, tzinfo=UTC)
PARTS = ("1.0", "2.0"), ("", "rc1"), ("", ".post1"), ("", ".dev1", ".dev2", ".dev3", ".dev4")
VERSIONS = ["".join(parts) for parts in itertools.product(*PARTS)]
RELEASES = st.builds(
    Release,
    st.sampled_from(VERSIONS),
    st.sampled_from(State),
    st.just("attempt"),
    st.just(()),
    published=st.none() | st.integers(0, 9).map(lambda days: NOW - timedelta(days, 1)),
)
LIMITS = st.none() | st.integers(0, 5)


@given(st.lists(RELEASES, unique_by=lambda one: one.version), st.booleans(), LIMITS, LIMITS)
def test_retention_expires_only_old_nightlies_and_never_the_latest(releases, policy, keep, days):
    known = Catalog(prereleases_can_be_latest=policy, releases=tuple(releases))
    nightlies = [one for one in known.live if ".dev" in one.version]
    for one in prune.Retention(keep, days).expired(known, NOW):
        assert ".dev" in one.version
        assert one not in (known.latest, *nightlies[: keep or 0])
        assert days is None or NOW - one.published > timedelta(days)
