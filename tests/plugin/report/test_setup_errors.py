from zetafield.report.setup_errors import describe_large_errors
from zetafield.virtual_array.setup import HAND_PLACED, Estimate, SetupErrors


def test_notes_only_an_error_that_surely_exceeds_three_tolerances():
    errors = SetupErrors(standoff=Estimate(-0.004, 0.0003), temperature=Estimate(8.0, 3.0))
    (note,) = describe_large_errors(errors, HAND_PLACED)
    assert note.startswith("the stand-off is -4.00 +/- 0.30 mm off")
    assert "tolerance of 0.7 mm" in note
