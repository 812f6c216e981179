"""The search, on made-up histories."""

import itertools
import math
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelyard.ci.bisect import search
from wheelyard.ci.bisect.command import Command
from wheelyard.ci.bisect.search import Verdict
from wheelyard.core.symptoms import Failure, Symptom

LETTERS = {"g": Verdict.GOOD, "b": Verdict.BAD, "o": Verdict.OTHER}


@dataclass
class History:
    """A letter for each commit. One in `flaky` gives the other verdict when it is run again."""

    letters: str
    flaky: tuple = ()
    asked: set = field(default_factory=set)

    def first(self, commit):
        self.asked.add(commit)
        return LETTERS[self.letters[commit]]

    def stays_bad(self, commit):
        return commit not in self.flaky

    stays_good = stays_bad

    def search(self):
        return search.run(range(len(self.letters)), self)


@given(st.text("go"), st.text("bo"))
def test_the_candidates_are_those_after_the_last_pass_up_to_the_first_failure(before, after):
    history = History(letters := f"g{before}{after}b")
    outcome, candidates = history.search()
    assert list(candidates) == list(range(letters.rindex("g") + 1, letters.index("b") + 1))
    assert outcome == ("found" if len(candidates) == 1 else "range")
    assert "o" in letters or len(history.asked) <= math.log2(len(letters)) + 2


@pytest.mark.parametrize(
    ("letters", "flaky", "outcome"),
    [
        ("ggbb", (1,), "flaky"),
        ("ggbb", (2,), "flaky"),
        ("bbbb", (), "good commit fails"),
        ("bbbb", (0,), "flaky"),
        ("obbb", (), "range"),
    ],
)
def test_no_culprit_is_named_in_doubt(letters, flaky, outcome):
    assert History(letters, flaky).search()[0] == outcome


def test_only_what_failed_is_run_again():
    command = Command.parse(
        ["build", "--test", "--only", "a*", "--sanitize", "address", "--", "-c", "dbg", "//x"]
    )
    of_test, of_wheel = (Failure("", [Symptom(one, "")], "cp312") for one in ("//a:t", "import"))
    narrowed = "test --sanitize=address --only=cp312 -- --nocache_test_results -c dbg //a:t"
    assert " ".join(command.narrowed(of_test).words) == narrowed
    assert command.narrowed(of_wheel).flags == ["--test", "--sanitize=address", "--only=cp312"]


def test_a_compile_error_is_the_same_on_another_line_but_not_with_other_words():
    texts = ["/a/x.cc:3:1: error: no f", "/b/x.cc:9:2: error: no f", "/a/x.cc:3:1: error: no g"]
    found = [
        Symptom.of("", f"bazel build failed:\nERROR: Compiling x.cc failed\n{one}") for one in texts
    ]
    assert [first == second for first, second in itertools.pairwise(found)] == [True, False]
