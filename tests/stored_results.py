"""Compare what a stored file gives now with what it gave when it was written."""

import pytest

READ = 1e-9  # relative tolerance of what follows from a file by arithmetic
SOLVED = 1e-4  # and of what an optimiser finds from it: the physically consistent arm
SOLVED_PARTS = ("parameters", "arm", "cost", "simulated")


def assert_holds(found, wanted, tolerance, where=""):
    """`found` may have more keys."""
    if isinstance(wanted, dict):
        for key in wanted:
            assert key in found, f"{where}/{key}"
            assert_holds(found[key], wanted[key], tolerance, f"{where}/{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), where
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            assert_holds(*pair, tolerance, f"{where}/{index}")
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=tolerance, abs=tolerance / 100, nan_ok=True), where
    else:
        assert found == wanted, where
