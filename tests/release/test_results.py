"""A regression pin: the estimator gives what it gave when `results.json` was recorded, right or wrong.

After changing the estimator on purpose, read what `scripts/compare_release.py compare` says, and record the same cases
again with `scripts/compare_release.py record tests/release/results.json CASE ...`.
"""

import json
from pathlib import Path

import pytest
from compare_release import RIGS, changes, differences, record

TOLERANCE = 1e-3  # of every change: in standard deviations for values, and relative for their spreads
PINNED = json.loads(Path(__file__).with_name("results.json").read_text())


@pytest.mark.parametrize("case", PINNED)
def test_results_are_as_recorded(case, request):
    if case in RIGS:
        request.getfixturevalue("real_data")
    found = record(case)
    assert differences(PINNED[case], found) == []
    assert {what: size for what, size in changes(PINNED[case], found).items() if size > TOLERANCE} == {}
