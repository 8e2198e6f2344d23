import numpy as np
import pytest

from sysid.errors import Finding
from sysid.estimation.intervals import ParameterEstimate, undetermined
from sysid.identification.batch import LogFit
from sysid.report.fleet import fleet_data, fleet_text
from sysid.validation.fleet import compare


def fleet(logs, seed=0, shift=0.0, parameters=6):
    """Identical arms, measured some better than others. `shift` is added to p0, log by log."""
    rng = np.random.default_rng(seed)
    stds = 0.01 * rng.uniform(0.5, 2, (logs, parameters))
    values = 1 + stds * rng.normal(size=stds.shape)
    values[:, 0] += shift
    return [
        LogFit(
            f"arm{i}.csv",
            {f"p{k}": ParameterEstimate(values[i, k], stds[i, k], "kg", "data") for k in range(parameters)},
            0.01,
            (),
        )
        for i in range(logs)
    ]


def marks(fits):
    return {(name, log) for name, spread in compare(fits).items() for log in spread.differing}


@pytest.mark.parametrize("logs", [2, 3, 10, 60])
def test_identical_arms_are_seldom_marked(logs):
    tables = [compare(fleet(logs, seed)).values() for seed in range(100)]
    assert sum(any(spread.differing for spread in table) for table in tables) <= 8
    assert sum(any(spread.trend for spread in table) for table in tables) <= 8


@pytest.mark.parametrize("logs", [3, 5, 300])
def test_the_odd_one_alone_is_marked(logs):
    fits = fleet(logs, shift=0.2 * (np.arange(logs) == 1))
    assert marks(fits) == {("p0", 1)}
    assert f"1 of {logs} logs differs from the median log:\n  arm1.csv: p0 1." in fleet_text(fits)
    data = fleet_data(fits)
    assert data["parameters"]["p0"]["differing"] == ["arm1.csv"]
    assert [log["parameters"]["p0"]["differs"] for log in data["logs"]] == [k == 1 for k in range(logs)]


def test_of_two_logs_one_is_marked():
    assert len(marks(fleet(2, shift=[0, 0.2]))) == 1


@pytest.mark.parametrize(("drift", "trend"), [(0.03, "rises"), (-0.03, "falls")])
def test_wear_too_slow_for_one_log_shows_as_a_trend(drift, trend):
    spreads = compare(fleet(100, shift=np.linspace(0, drift, 100)))
    assert [spread.trend for spread in spreads.values()] == [trend] + [""] * 5


def test_unlike_arms_in_no_order_have_no_trend():
    shifts = np.random.default_rng(0).normal(0, 0.3, (20, 30))
    assert not any(compare(fleet(30, shift=shift))["p0"].trend for shift in shifts)


def test_hundreds_of_logs_fit_on_a_screen():
    text = fleet_text(fleet(500, shift=np.random.default_rng(0).normal(0, 1, 500)))
    assert len(text.splitlines()) < 40
    assert max(map(len, text.splitlines())) <= 100
    assert "more, which --json lists" in text


def test_what_a_log_does_not_tell_is_not_compared():
    fits = fleet(3)
    fits[0].parameters["p0"] = undetermined("kg")
    fits[1].parameters["p1"] = ParameterEstimate(9.0, 0.01, "kg", "prior")
    fits[2].parameters["spring1"] = ParameterEstimate(0.5, 0.01, "N·m/rad", "data")
    assert not marks(fits)
    rows = {line.split()[0]: line.split()[2:] for line in fleet_text(fits).splitlines() if line}
    assert rows["p0"][0] == rows["p1"][3] == "?"
    assert rows["spring1"] == ["-", "-", "0.500", "±", "0.020"]
    assert fleet_text(fits).endswith("only some logs show:\n  spring1: arm2.csv")


def test_findings_are_listed_with_their_log():
    fits = [*fleet(1), LogFit("other.csv", {}, 0.5, (Finding("sign", ("j1",), "The sign is wrong."),))]
    assert "other.csv: The sign is wrong." in fleet_text(fits)
    assert fleet_data(fits)["logs"][1]["findings"][0]["kind"] == "sign"
