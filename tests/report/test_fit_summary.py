"""What is wrong with a fit is said first, on the command line and in Python."""

from dataclasses import replace

import numpy as np
import pytest
import two_link_runs
from exact_fits import changed

import sysid
from sysid.diagnostics.screen import DEAD_REMEDY
from sysid.errors import Finding
from sysid.report.fit_summary import fit_text


def knowing(fit, **known):
    return changed(fit, settings=replace(fit.settings, known=known))


@pytest.fixture(scope="module")
def of_current(tmp_path_factory):
    log, path = two_link_runs.run().log, tmp_path_factory.mktemp("current") / "run.csv"
    header = "time,q1,q2,current1 [mA],current2 [mA]"
    np.savetxt(path, np.column_stack([log.t, log.q, 400 * log.tau]), delimiter=",", header=header, comments="")
    robot = sysid.load_robot("two-link")
    return sysid.identify(robot, sysid.read_log(path, robot, columns={"effort": [4, 5]}))


def test_a_contradiction_leads_every_view():
    fit = knowing(two_link_runs.fit(), m1=1900, m2=1250)
    text = fit_text(fit)
    assert text.startswith("Unreliable fit") and text.index("grams") < text.index("parameter")
    for view in (repr(fit), fit._repr_html_()):
        assert view.index("unreliable") < view.index("grams") < view.index("parameter")
    assert "unreliable" not in repr(two_link_runs.fit())


def test_current_is_not_passed_off_as_torque(of_current):
    assert all("motor current" in view for view in (repr(of_current), of_current._repr_html_(), fit_text(of_current)))
    assert "because their effort is motor current" in knowing(of_current, m1=1.9, m2=1.25).physical.advice[0]


def test_dead_torques_share_one_remedy():
    dead = tuple(Finding("dead", (name,), f"The torque of {name} is dead. {DEAD_REMEDY}") for name in ("a", "b", "c"))
    text = fit_text(replace(two_link_runs.fit(), findings=dead))
    assert (text.count("is dead."), text.count("--effort")) == (3, 1)


def test_a_small_error_keeps_its_digits():
    fit = two_link_runs.fit()
    assert "0.046% held-out" in repr(changed(fit, scores=fit.scores._replace(held_out=(0.00046,) * 3)))


def test_parameters_and_predictions_show_themselves():
    fit = two_link_runs.fit()
    assert "<td>lg1</td>" in fit.parameters._repr_html_()
    assert "centre of mass" in fit_text(fit)
    assert repr(fit.predict(*np.zeros((3, 500, 2)))) == "Prediction(mean and std of shape (500, 2))"
