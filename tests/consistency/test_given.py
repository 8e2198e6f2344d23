import math

import numpy as np
import pytest

from sysid import SysidError, load_robot
from sysid.consistency.given import check_given


@pytest.mark.parametrize(
    ("robot", "known", "assume", "words"),
    [
        ("two-link", {"m3": 1}, None, "unknown parameter 'm3'.*mass, m1, l1, lg1, J1"),
        ("two-link", {}, "rod", "Did you mean 'rods'"),
        ("six-joint", {}, "rods", "is for planar models"),
        ("six-joint", {"l1": 0.3}, None, "unknown parameter 'l1'"),
        ("two-link", {"m1": -1}, None, "above zero"),
        ("two-link", {"J1": 0}, None, "point mass"),
        ("two-link", {"m1": "1.7"}, None, "must be a number in kg"),
        ("two-link", {"m1": True}, None, "must be a number"),
        ("two-link", {"m1": None}, None, "must be a number"),
        ("two-link", {"m1": (1, 2, 3)}, None, "must be a number"),
        ("two-link", {"lg1": math.nan}, None, "must be a number in m"),
        ("two-link", {"lg1": -math.inf}, None, "no arm has"),
        ("two-link", {"m1": 1e300}, None, "no arm has"),
        ("two-link", {"m1": (2, 1)}, None, "lower one first"),
        ("two-link", {"m1": 2, "mass": 2}, None, "at least 2 kg"),
        ("two-link", {"m1": 1, "m2": (0, 1), "mass": 3}, None, "at most 2 kg"),
        ("two-link", {"l1": 0.4, "lg1": 0.3}, "rods", "link 1 are not those of a uniform rod"),
        ("two-link", {"m2": 1, "l2": 1, "J2": 1}, "rods", "link 2 are not those of a uniform rod"),
        ("two-link", {"lg2": -0.1}, "rods", "link 2 are not those of a uniform rod"),
        ("six-joint", {"Ixx2": 1, "Iyy2": 3, "Izz2": 1}, None, r"Iyy2 exceeds Izz2 \+ Ixx2"),
        ("six-joint", {"Izz2": 1, "Ixy2": -0.6}, None, "Ixy2 exceeds half of Izz2"),
    ],
)
def test_nonsense_is_refused(robot, known, assume, words):
    with pytest.raises(SysidError, match=words):
        check_given(load_robot(robot), known, assume)


@pytest.mark.parametrize(
    ("known", "assume"),
    [
        (None, None),
        ({"m1": 0.1, "m2": 0.2, "mass": 0.3}, None),
        ({"lg1": -0.1, "m1": [0, math.inf], "m2": np.float32(2), "l1": np.array([0.1, 0.5])}, None),
        ({"m1": 1.2, "l1": 0.5, "lg1": 0.25, "J1": 0.025}, "rods"),
    ],
)
def test_sense_is_accepted(known, assume):
    assert check_given(load_robot("two-link"), known, assume) is None
