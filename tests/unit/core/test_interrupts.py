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


def test_a_signal_that_was_ignored_at_the_start_stays_ignored():
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with interrupts.as_keyboard_interrupt():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            assert signal.getsignal(signal.SIGTERM) == signal.default_int_handler
    finally:
        signal.signal(signal.SIGHUP, earlier)
