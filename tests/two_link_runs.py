"""Short simulated runs of the two-link arm and a fit of one, made once for all the tests that need a fit."""

from dataclasses import replace
from functools import cache

import sysid
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario


@cache
def run(seed=0):
    return simulate(replace(load_scenario("two-link"), duration=10.0), seed=seed)


@cache
def fit():
    return sysid.identify(sysid.load_robot("two-link"), run().log)


def fit_and_truth():
    return fit(), run().truth
