"""A child process for a compiled parser, which may crash or hang on a damaged file.

The child starts on first use and serves every later call. `multiprocessing` is not used, as it
would run the user's script again, and cannot start a process from within its own workers.
"""

import atexit
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from typing import Any, TypeVar

from zetafield.adapters.common.input_files import make_malformed_file_error
from zetafield.cabin_models.validation import InputError

# A call's limit is in CPU time, so that a busy machine or a slow drive does not exceed it.
MIN_CPU_TIME = 5.0  # s
CPU_TIME_PER_BYTE = 5e-6  # s; about a hundred times what parsing takes
WATCHDOG_INTERVAL = 0.5  # s
TIMEOUT_STATUS = 124  # the child's exit status
READY_LINE = b"zetafield parser ready\n"

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class ParserProcess:
    """Calls functions in a child process, one at a time.

    Parameters
    ----------
    format_name : str
        The format as users know it, such as "VTK".
    """

    def __init__(self, format_name: str) -> None:
        self._format_name = format_name
        self._lock = threading.Lock()
        # By parent process id, as a forked copy of this object must not share the child.
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        atexit.register(self._stop_child)

    def call_function(
        self, function: Callable[..., Result], *arguments: object, byte_count: int = 0
    ) -> Result:
        """Return ``function(*arguments)``, or raise `InputError` if it crashes or hangs.

        Parameters
        ----------
        function : callable
            Defined at the top level of a module.
        *arguments
            Picklable. A path must be absolute.
        byte_count : int
            The size of the files that the call may parse, which sets its time limit.
        """
        time_limit = MIN_CPU_TIME + CPU_TIME_PER_BYTE * byte_count
        with self._lock:
            child = self._get_child()
            assert child.stdin
            assert child.stdout
            is_reusable = False  # after an interrupt, the pipe still holds part of the response
            try:
                pickle.dump((function, arguments, time_limit), child.stdin)
                child.stdin.flush()
                response = pickle.load(child.stdout)
                is_reusable = not isinstance(response, BaseException) or isinstance(
                    response, InputError
                )
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                status = child.wait()
                detail = f"its parser crashed with the status {status}"
                if status == TIMEOUT_STATUS:
                    detail = f"its parser did not finish in {time_limit:.0f} s"
                raise make_malformed_file_error(self._format_name, detail) from None
            finally:
                if not is_reusable:
                    self._stop_child()
        if isinstance(response, BaseException):
            raise response
        return response

    def _get_child(self) -> subprocess.Popen[bytes]:
        child = self._children.get(os.getpid())
        if child is not None and child.poll() is None:
            return child
        self._stop_child()
        logger.debug("Starting the %s parser's process", self._format_name)
        child = self._children[os.getpid()] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=sys.prefix,  # Windows cannot delete the working directory of a process
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",  # idle threads would count towards the time limit
            },
        )
        assert child.stdout
        # A start-up hook may print before the child does.
        if not any(line.endswith(READY_LINE) for line in child.stdout):
            raise OSError(
                f"{sys.executable} exited with the status {child.wait()}; expected it to start the "
                f"{self._format_name} parser. Run `python -m {__name__}` to see the cause."
            )
        return child

    def _stop_child(self) -> None:
        if child := self._children.pop(os.getpid(), None):
            child.kill()
            with suppress(OSError):  # of a request that is still buffered
                child.communicate()


def _serve_requests() -> None:
    """Run in the child until its standard input closes."""
    deadline = inf
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a parser may print

    def send_response(response: Any) -> None:
        pickle.dump(response, responses, pickle.HIGHEST_PROTOCOL)
        responses.flush()

    def enforce_deadline() -> None:
        while time.process_time() < deadline:
            time.sleep(WATCHDOG_INTERVAL)
        os._exit(TIMEOUT_STATUS)

    threading.Thread(target=enforce_deadline, daemon=True).start()
    sys.excepthook = lambda _, error, traceback: send_response(error)  # a programming error
    responses.write(READY_LINE)
    responses.flush()
    while requests.peek(1):
        function, arguments, time_limit = pickle.load(requests)
        deadline = time.process_time() + time_limit
        try:
            send_response(function(*arguments))
        except InputError as error:
            send_response(error)
        deadline = inf


if __name__ == "__main__":
    _serve_requests()
