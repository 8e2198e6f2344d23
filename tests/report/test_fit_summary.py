"""What is wrong with a fit is said first, on the command line and in Python."""

from dataclasses import replace

import numpy as np
import pytest
import two_link_runs
from exact_fits import changed

import sysid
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


def test_dead_torques_share_one_remedy_and_lose_their_folder(tmp_path):
    log = sysid.simulate("three-joint").log
    log = sysid.Log(log.t, log.q, log.tau * [0, 1, 0], name="deep/folder/run.csv")
    sysid.identify(sysid.load_robot("three-joint"), log).save(tmp_path / "fit.json")
    fit = sysid.load_fit(tmp_path / "fit.json")
    text = fit_text(fit)
    assert (text.count("! run.csv: the torque of"), text.count("--effort")) == (2, 1)
    assert "folder" not in text and fit.findings[0].message.startswith("deep/folder/run.csv: ")


def test_a_small_error_keeps_its_digits():
    fit = two_link_runs.fit()
    assert "0.046% held-out" in repr(changed(fit, scores=fit.scores._replace(held_out=(0.00046,) * 3)))


def test_parameters_and_predictions_show_themselves():
    fit = two_link_runs.fit()
    assert "<td>lg1</td>" in fit.parameters._repr_html_()
    assert "centre of mass" in fit_text(fit)
    assert repr(fit.predict(*np.zeros((3, 500, 2)))) == "Prediction(mean and std of shape (500, 2))"
