import pytest
from known_arms import make_log

import sysid


@pytest.fixture(scope="session")
def robot():
    return sysid.load_robot("two-link")


@pytest.fixture(scope="session")
def fit(robot):
    return sysid.identify(robot, make_log(), known={"m1": 1.9, "m2": 1.25})
