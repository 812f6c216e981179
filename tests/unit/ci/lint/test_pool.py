import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelyard.ci.lint.pool import WorkQueues
from wheelyard.core import cores


@given(st.lists(st.integers(0, 1000), max_size=40), st.integers(1, 6))
def test_each_file_is_taken_once_and_no_worker_idles_while_one_waits(sizes, workers):
    queues, busy_until, taken = WorkQueues(dict(enumerate(sizes)), workers), [0] * workers, []
    while (file := queues.take(free := busy_until.index(min(busy_until)))) is not None:
        busy_until[free] += sizes[file]
        taken.append(file)
    assert sorted(taken) == list(range(len(sizes)))


def test_a_worker_starts_on_the_largest_of_neighbouring_files():
    queues = WorkQueues({"a/1": 10, "a/2": 30, "b/1": 25, "b/2": 15}, 2)
    assert [queues.take(worker) for worker in (0, 1, 1, 1)] == ["a/2", "b/1", "b/2", "a/1"]


@pytest.mark.parametrize(
    ("groups", "files", "limited"),
    [
        ("0::/", {"cpu.max": "max 100000"}, False),
        ("0::/", {"cpu.max": "50000 100000"}, True),
        ("0::/job/step", {"job/cpu.max": "100000 100000", "job/step/cpu.max": "max 1"}, True),
        ("4:cpu,cpuacct:/x", {"cpu,cpuacct/cpu.cfs_quota_us": "9"}, True),
        ("4:cpu,cpuacct:/x", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, False),
    ],
)
def test_a_quota_limits_the_cores(tmp_path, groups, files, limited):
    mounted = files | {"cpu,cpuacct/cpu.cfs_period_us": "10"}
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{n}": t for n, t in mounted.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.usable(tmp_path) == (1 if limited else len(os.sched_getaffinity(0)))


def test_affinity_limits_the_cores():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert cores.usable() == 1
    finally:
        os.sched_setaffinity(0, allowed)
