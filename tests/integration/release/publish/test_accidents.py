"""Random publishes, yanks, prunes and repairs, with any one object lost or rolled back."""

from collections import defaultdict
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from packaging.version import Version

from support.publishing import (
    assert_consistent,
    make_variants,
    overwrite,
    publish,
    read_all,
    remove,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import prune, repair, yank
from wheelyard.release.publish.site import links
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.layout import CATALOG, CATALOG_COPY

pytestmark = pytest.mark.slow

VERSIONS = ["0.9", "1.1", "2.0", "3.0.dev1", "3.0.dev2", "3.0.dev3"]
WITH_VARIANTS = ("1.1", "3.0.dev2")
CHOICE = st.integers(0, 999)


class Destination(RuleBasedStateMachine):
    """`decided` is the model: each version's state and the reason for its yank."""

    def __init__(self, destination, scratch):
        super().__init__()
        self.storage, self.scratch = open_destination(destination, scratch, 1), scratch
        self.decided, self.history = {}, defaultdict(list)
        self.is_damaged = False

    def having(self, *states):
        found = (version for version, (state, _) in self.decided.items() if state in states)
        return sorted(found, key=Version)

    def wheels(self, version):
        if version in WITH_VARIANTS:
            return make_variants(self.scratch, version)
        return [make_wheel(self.scratch, version)]

    def attempt(self, change):
        """Damage may make a change refuse, but a repair must always open the way."""
        if self.is_damaged:
            with suppress(PublishError):
                return change()
            self.repair()
        return change()

    @initialize()
    def start(self):
        self.publish("1.0")  # It is never yanked, so there is always a latest.

    @rule(version=st.sampled_from(VERSIONS))
    def publish(self, version):
        if version not in self.decided:
            self.attempt(lambda: publish(self.storage, *self.wheels(version)))
            self.decided[version] = "live", ""

    @rule(choice=CHOICE, reason=st.sampled_from([None, "It crashes", "<b>Wrong</b> & slow"]))
    def yank_or_unyank(self, choice, reason):
        if others := [one for one in self.having("live", "yanked") if one != "1.0"]:
            version = others[choice % len(others)]
            self.attempt(lambda: yank.yank(self.storage, version, reason, dry_run=False))
            self.decided[version] = ("yanked", reason) if reason else ("live", "")

    @rule()
    def prune(self):
        def change():
            plan = prune.make_plan(self.storage, prune.Retention(keep=1, days=None))
            return prune.execute(self.storage, plan)

        for version in self.attempt(change):
            assert Version(version).is_devrelease
            self.decided[version] = "pruned", self.decided[version][1]

    @precondition(lambda self: not self.is_damaged)
    @rule(choice=CHOICE, older=st.none() | CHOICE, catalog=st.booleans())
    def lose_or_roll_back(self, choice, older, catalog):
        names = [CATALOG, CATALOG_COPY] if catalog else sorted(self.history)
        name = names[choice % len(names)]
        if older is not None:
            overwrite(self.storage, name, self.history[name][older % len(self.history[name])])
        elif self.storage.stat(name):
            remove(self.storage, name)
        self.is_damaged = True

    @rule()
    def repair(self):
        for problem in repair.repair(self.storage).problems:
            # Only `latest/` has a second copy of a wheel, so the publisher supplies it.
            version, _, name = problem.split()[0].partition("/")
            assert name.endswith(".whl"), problem
            publish(self.storage, *self.wheels(version))
        self.is_damaged = False
        finals = [one for one in self.having("live") if not Version(one).is_prerelease]
        assert_consistent(self.storage, finals[-1])
        for index, versions in (("simple", ["1.0", *VERSIONS]), ("cu130/simple", WITH_VARIANTS)):
            listed = links.parse(self.storage.read(f"{index}/tiny/index.html")[0])
            shown = {Version(one.name.split("-")[1]).public: one.yanked for one in listed}
            served = (one for one in self.having("live", "yanked") if one in versions)
            assert shown == {version: self.decided[version][1] or None for version in served}

    @invariant()
    def no_decision_is_lost(self):
        releases = catalog_files.read(self.storage)[0].releases
        assert {one.version: (one.state, one.yank_reason) for one in releases} == self.decided
        for name, content in read_all(self.storage).items():
            if content not in self.history[name]:
                self.history[name].append(content)

    def teardown(self):
        if self.decided:
            self.repair()


def test_no_decision_is_lost_and_a_repair_always_leads_on(destination, tmp_path):
    numbers = count()
    examples = 6 if destination.startswith("gs://") else 30
    run_state_machine_as_test(
        lambda: Destination(f"{destination}/{next(numbers)}", tmp_path),
        settings=settings(max_examples=examples, stateful_step_count=20),
    )
