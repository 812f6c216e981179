import signal

import pytest

from wheelyard.core import interrupts


@pytest.mark.parametrize(("signals", "finishes"), [(1, True), (2, False)])
def test_only_a_second_interrupt_cuts_a_postponing_block_short(signals, finishes):
    done = []

    def work():
        with interrupts.postponed():
            for _ in range(signals):
                signal.raise_signal(signal.SIGTERM)
            done.append(True)

    with pytest.raises(KeyboardInterrupt):
        work()
    assert bool(done) == finishes
