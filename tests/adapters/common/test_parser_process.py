import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import pbkdf2_hmac

import pytest

from zetafield import InputError
from zetafield.adapters.common import parser_process
from zetafield.adapters.common.parser_process import ParserProcess


@pytest.fixture(scope="module")
def parser():
    return ParserProcess("Toy")


def test_serves_concurrent_calls_from_one_child(parser):
    assert parser.call_function(print, "a parser's output") is None
    with ThreadPoolExecutor(4) as executor:
        squares = executor.map(lambda number: parser.call_function(pow, number, 2), range(50))
    assert list(squares) == [number**2 for number in range(50)]
    assert parser.call_function(os.getpid) == parser.call_function(os.getpid) != os.getpid()


def test_recovers_from_a_crash_a_hang_and_a_programming_error(parser, monkeypatch):
    with pytest.raises(InputError, match=r"not a valid Toy file \(its parser crashed"):
        parser.call_function(os.abort)
    with pytest.raises(ZeroDivisionError):
        parser.call_function(divmod, 1, 0)
    monkeypatch.setattr(parser_process, "MIN_CPU_TIME", 0.1)
    with pytest.raises(InputError, match="did not finish"):
        parser.call_function(pbkdf2_hmac, "sha256", b"", b"", 10**9)
    assert parser.call_function(abs, -1) == 1


def test_discards_the_response_to_an_interrupted_call(parser, monkeypatch):
    def interrupt_loading(file):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pickle, "load", interrupt_loading)
        with pytest.raises(KeyboardInterrupt):
            parser.call_function(abs, -1)
    assert parser.call_function(abs, -2) == 2


def test_does_not_blame_the_file_if_the_child_cannot_start(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "invalid")
    with pytest.raises(OSError, match="expected it to start the Toy parser") as error_info:
        ParserProcess("Toy").call_function(abs, -1)
    assert sys.executable in str(error_info.value)
