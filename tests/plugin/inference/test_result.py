from dataclasses import replace

import numpy as np

from zetafield.inference.reasons import Reason


def test_summarizes_result_in_one_line(noisy_result):
    reasons = np.array([Reason.TOO_NOISY] * 3 + [""] * 37, object)
    result = replace(noisy_result, reasons=reasons)
    assert (
        repr(result) == "<PatchResult: 40 bins from 100 to 2800 Hz, 37 trusted, 0 channel faults>"
    )
    assert repr(result.pressure) == "<FittedField: 40 bins, 150 waves>"
