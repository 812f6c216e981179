"""Sources of binaries to audit, and assertions on an audit's record."""

EXTENSION = """#include <time.h>
int PyInit__ext(struct timespec *now) { return clock_gettime(0, now); }
"""
LIBRARY = "int helper(void) { return 1; }"


def assert_fails(record, check, *phrases):
    (failure,) = record.failures
    assert failure.name == check
    assert any(all(one in line for one in phrases) for line in failure.detail.splitlines()), failure


def assert_warns(record, *phrases):
    (warning,) = (warning for check in record.checks for warning in check.warnings)
    assert all(phrase in warning for phrase in phrases), warning
    assert not record.failures


def assert_clean(record):
    """These binaries are compiled without Python's headers, so none records any."""
    for check in record.checks:
        status = "not run" if check.name == "python-headers" else "passed"
        assert (check.status, check.warnings) == (status, ()), record
