"""The command line. Parsing the arguments loads neither NumPy nor torch."""

import gc
import io
import logging
import sys
from collections.abc import Sequence

from zetafield.cli.arguments import build_parser
from zetafield.cli.exit_status import ExitStatus
from zetafield.cli.log_output import log_to_stderr

# At the default of 700 allocations, the imports alone trigger several full collections.
GC_THRESHOLD = 50_000

logger = logging.getLogger(__name__)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Bad input is reported in one line on standard error.

    Parameters
    ----------
    arguments : sequence of str, optional
        By default, the arguments of the process.

    Returns
    -------
    int
        An `ExitStatus`.
    """
    options = build_parser().parse_args(arguments)
    from zetafield.cabin_models.validation import InputError  # loads NumPy

    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every character
        sys.stdout.reconfigure(errors="backslashreplace")
    with log_to_stderr(verbose=options.verbose):
        try:
            return int(options.handler(options) or ExitStatus.SUCCESS)
        except (InputError, OSError) as error:
            logger.debug("The command failed", exc_info=error)
            print(f"zetafield: {error}", file=sys.stderr)
            return ExitStatus.BAD_INPUT.value
        except KeyboardInterrupt:
            return ExitStatus.INTERRUPTED.value


def launch() -> None:
    """Run the command in the arguments of the process, and exit with its status."""
    gc.set_threshold(GC_THRESHOLD)
    status = main()
    gc.freeze()  # collecting the libraries' objects at the exit takes up to a second
    # MPh replaces `sys.exit`, and ends the process with status 0 unless its version is called. So
    # the function is looked up after `main` has returned.
    sys.exit(status)
