"""Call a function in another Python, for work that threads would take turns at.

`multiprocessing` would fork a process that has threads, or import the user's main script again.
"""

import gc
import pickle
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from wheelyard.core import process
from wheelyard.core.errors import CheckError, WheelyardError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
# Our path comes last, as Invoke puts the project's folder on it.
_START = f"import sys; sys.path += sys.argv[1:]; from {__name__} import serve; serve()"


def call(
    function: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    """The function must print nothing. A CheckError or an OSError is raised here."""
    command = [sys.executable, "-Pc", _START, *sys.path]
    request = pickle.dumps((gc.get_threshold(), function, args, kwargs))
    reply = process.output_of(command, WheelyardError, "a worker failed", stdin=request)
    result: _Result | Exception = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    thresholds, function, args, kwargs = pickle.load(sys.stdin.buffer)
    gc.set_threshold(*thresholds)
    try:
        result = function(*args, **kwargs)
    except (CheckError, OSError) as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
