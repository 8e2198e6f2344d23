"""The released Python interface, on real objects. Names and optional arguments may be added."""

import inspect
from functools import partial

import numpy as np
import pytest
from known_arms import FRICTION, drive_torque, make_log, motion, probes, two_link, write_csv
from matplotlib.figure import Figure
from stored_files import DRIVE, run

import sysid
from sysid import plots, regression

STATE = probes(2)


def released_identify(robot, logs, *, method="bayes", known=None, assume=None, terms=None, cutoff=None, prior=None): ...


SIGNATURES = {
    sysid: {
        "load_robot": lambda name_or_path, *, joints=None: ...,
        "inverse_dynamics": lambda robot, q, qd, qdd: ...,
        "derive": lambda robot: ...,
        "read_log": lambda path, robot, *, columns=None: ...,
        "Log": lambda t, q, tau, *, name="log": ...,
        "identify": released_identify,
        "load_fit": lambda path: ...,
        "identify_payload": lambda fit, log, *, link=None: ...,
        "check_log": lambda fit, log, *, cutoff=None: ...,
        "load_truth": lambda path: ...,
        "validate": lambda fit, logs=(), *, truth=None: ...,
        "write_report": lambda path, result, logs=(): ...,
    },
    regression: {
        "least_squares": lambda phi, y, *, weights=None, noise=None: ...,
        "ridge": lambda phi, y, *, strength=None, penalty=None, prior_mean=None, noise=None, folds=None: ...,
        "bayes": lambda phi, y, *, noise=None, prior_mean=None, prior_covariance=None, prior_scale=None: ...,
        "split": lambda rows, *, validation=0.2, test=0.2, shuffle=True, seed=0: ...,
        "k_fold": lambda rows, count=5, *, seed=0: ...,
        "block_folds": lambda rows, count=5: ...,
        "cross_validate": lambda phi, y, *, folds=None, estimator=regression.least_squares: ...,
    },
    plots: {
        "plot_parameters": lambda fit: ...,
        "plot_correlations": lambda fit: ...,
        "plot_comparison": lambda fit: ...,
        "plot_torque": lambda checked: ...,
        "plot_residuals": lambda checked: ...,
        "plot_friction": lambda *checks: ...,
        "plot_states": lambda *checks: ...,
        "plot_drift": lambda robot, replay: ...,
        "plot_truth": lambda recoveries: ...,
        "plot_tracking": lambda robot, tracking: ...,
    },
}


def assert_accepts(function, released):
    """Every call that fits `released` means the same to `function`."""
    now, then = (dict(inspect.signature(each).parameters) for each in (function, released))
    for place, (name, old) in enumerate(then.items()):
        new = now[name]
        if old.kind == old.KEYWORD_ONLY:
            assert new.kind in (old.KEYWORD_ONLY, old.POSITIONAL_OR_KEYWORD), name
        else:
            assert (new.kind, list(now).index(name)) == (old.kind, place), name
        assert old.default is old.empty or new.default == old.default, name
    inspect.signature(function).bind(**{name: None for name, old in then.items() if old.kind != old.VAR_POSITIONAL})


def assert_estimate(estimate, unit, source):
    assert (estimate.unit, estimate.source, isinstance(estimate.remark, str)) == (unit, source, True)
    assert_accepts(estimate.interval, lambda level=0.95: ...)
    (low, high), (inner_low, inner_high) = estimate.interval(), estimate.interval(0.5)
    assert low < inner_low < estimate.value < inner_high < high and estimate.std > 0


def are_strings(things):
    return not isinstance(things, str) and all(isinstance(thing, str) for thing in things)


@pytest.mark.parametrize("module", SIGNATURES, ids=lambda module: module.__name__)
def test_functions_keep_their_arguments(module):
    for name, released in SIGNATURES[module].items():
        assert name in module.__all__
        assert_accepts(getattr(module, name), released)
    assert {"Fit", "SysidError", "__version__"} <= set(sysid.__all__) and isinstance(sysid.__version__, str)


@pytest.mark.parametrize(
    ("name", "joints"), [("pendulum", 1), ("double-pendulum", 2), ("two-link", 2), ("three-joint", 3), ("six-joint", 6)]
)
def test_a_built_in_robot(name, joints):
    robot = sysid.load_robot(name)
    assert list(robot.joint_names) == [joint.name for joint in robot.joints] == [f"joint{k + 1}" for k in range(joints)]
    assert isinstance(robot.name, str) and are_strings(robot.notices) and (robot.lengths is None) == (joints > 2)
    assert {joint.kind for joint in robot.joints} == {"revolute"}
    assert all(getattr(robot.joints[0].drive, term) >= 0 for term in DRIVE)
    body = robot.bodies[-1]
    assert (body.link, body.inertial.centre.shape, body.inertial.inertia.shape) == (f"link{joints}", (3,), (3, 3))
    assert body.inertial.mass > 0


def test_chosen_and_sliding_joints(tmp_path):
    assert list(sysid.load_robot("six-joint", joints=["joint3", "joint1"]).joint_names) == ["joint3", "joint1"]
    (tmp_path / "lift.toml").write_text('dh = "standard"\nlink = [{ type = "prismatic", mass = 2.0 }]')
    lift = sysid.load_robot(tmp_path / "lift.toml")
    assert lift.joints[0].kind == "prismatic"
    assert np.ravel(sysid.inverse_dynamics(lift, [0.0], [0.0], [1.0])) == pytest.approx([2 * 10.81])


def test_dynamics(robot):
    dynamics = sysid.derive(robot)
    assert_accepts(dynamics.regressor, lambda q, qd, qdd: ...)
    assert dynamics.regressor(*STATE).shape == (3, 2, 5)
    assert dynamics.regressor(*STATE) @ dynamics.nominal == pytest.approx(sysid.inverse_dynamics(robot, *STATE))


def test_logs(robot, tmp_path):
    made = make_log(seconds=1)
    path = write_csv(tmp_path / "run.csv", made.t * 1000, np.degrees(made.q), made.tau)
    columns = {"time": 1, "position": "q*", "effort": "5,4", "time_unit": "ms", "angle_unit": "deg"}
    log = sysid.read_log(path, robot, columns=columns)
    assert np.c_[log.t, log.q, log.tau] == pytest.approx(np.c_[made.t, made.q, made.tau[:, ::-1]])
    assert "run.csv" in log.name and are_strings(log.notices) and isinstance(log, sysid.Log)
    assert (made.name, sysid.Log(made.t, made.q, made.tau).name) == ("run0", "log")


def test_a_fit(fit, robot):
    assert isinstance(fit, sysid.Fit) and not fit.findings and list(fit.robot.lengths) == list(robot.lengths)
    assert fit.arm.lengths[0] == pytest.approx(0.46, rel=0.03) and len(fit.inadequacy) == 2
    assert np.all(np.array([fit.scores.training, fit.scores.held_out]) < np.reshape(fit.scores.description, (1, 3)))
    (log,) = fit.logs
    assert log.name == "run0" and abs(log.lag) < 0.002 and log.cutoff > 1 and are_strings(log.notices)
    cost = fit.physical.cost
    assert cost.chi2 < 1 and np.max(cost.torque) < 0.01 and not cost.large and isinstance(cost.message, str)
    assert are_strings(fit.physical.advice) and "l1" in str(fit) and "<table" in fit._repr_html_()
    assert_accepts(fit.save, lambda path: ...)


def test_estimates(fit):
    assert set(fit.parameters) >= set("m1 l1 lg1 J1 m2 l2 lg2 J2 a1 a2 a3 a4 a5 viscous1 coulomb2".split())  # noqa: SIM905
    assert_estimate(fit.parameters["l1"], "m", "data")
    assert_estimate(fit.parameters["l2"], "m", "prior")
    assert_estimate(fit.parameters["coulomb1"], "N·m", "data")
    assert 0.5 < fit.parameters["l2"].leaning <= 1
    assert (fit.parameters["m1"].value, fit.parameters["m1"].source) == (pytest.approx(1.9), "given")
    assert "m9" not in fit.parameters


def test_predictions_and_samples(fit):
    assert_accepts(fit.predict, lambda q, qd, qdd: ...)
    assert_accepts(fit.sample, lambda count, seed=0: ...)
    prediction, truth = fit.predict(*STATE), two_link(*STATE) + drive_torque(FRICTION, *STATE, 0)
    assert_accepts(prediction.interval, lambda level=0.95, *, noise=False: ...)
    assert prediction.mean == pytest.approx(truth, abs=0.05) and prediction.std.shape == (3, 2)
    assert np.all(np.diff(prediction.interval(noise=True), axis=0) > np.diff(prediction.interval(), axis=0))
    assert fit.predict(*(list(x[0]) for x in STATE)).mean == pytest.approx(prediction.mean[:1])
    arms = fit.sample(2)
    assert isinstance(arms, list) and arms[0].lengths[0] == fit.sample(2, 0)[0].lengths[0] != arms[1].lengths[0]
    for arm in fit.arm, *arms:
        assert sysid.inverse_dynamics(arm, *STATE) == pytest.approx(truth, abs=0.1)


def test_the_options_of_identify(robot, fit):
    identify = partial(sysid.identify, robot, make_log(seed=1))
    for method in "ls", "ridge":
        mass = identify(method=method).parameters["m1"]
        assert mass.source == "undetermined" and np.isnan(mass.value)
    rods = identify(assume="rods").parameters
    assert rods["lg1"].value == pytest.approx(rods["l1"].value / 2)
    chosen = identify(terms={"spring": True, "spring1": False, "rotor2": True}, cutoff=2.5, known={"mass": 3.0})
    assert {"spring1", "spring2", "rotor2"} & set(chosen.parameters) == {"spring2", "rotor2"}
    assert chosen.logs[0].cutoff == pytest.approx(2.5, rel=0.1)
    assert chosen.parameters["m1"].value + chosen.parameters["m2"].value == pytest.approx(3)
    assert 0.8 <= identify(known={"m2": (0.8, 1.0)}).parameters["m2"].value <= 1
    assert len(identify(prior=fit).logs) == len(sysid.identify(robot, [make_log(), make_log(seed=1)]).logs) == 2


def test_a_payload(fit):
    load = sysid.identify_payload(fit, make_log(partial(two_link, payload=0.4), seed=1), link="link2")
    assert load.link == "link2" and not load.findings and are_strings(load.notices)
    assert_estimate(load.mass, "kg", "data")
    (centre, _, _), (moment, _, _) = load.centre, load.moment
    assert [load.mass.value, centre.value, moment.value] == pytest.approx([0.4, 0.3, 0.12], rel=0.05)
    assert {load.inertia[name].unit for name in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")} == {"kg·m²"}


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("no-load", {}),
        ("lighter", {"rigid": partial(two_link, payload=-0.2)}),
        ("mismatch", {"rigid": lambda q, qd, qdd: two_link(q, qd, qdd) * [1.4, 1.0] + qdd * [0.3, 0.0]}),
    ],
)
def test_a_payloads_findings(fit, kind, log):
    assert kind in [finding.kind for finding in sysid.identify_payload(fit, make_log(seed=1, **log)).findings]


def findings_of(robot, log):
    try:
        return sysid.identify(robot, log).findings
    except sysid.SysidError as error:
        return error.findings


def weightless(q, qd, qdd):
    return two_link(q, qd, qdd) - two_link(q, 0 * qd, 0 * qdd)


def clean(t):
    state = motion(t, 2, 0)
    return two_link(*state) + drive_torque(FRICTION, *state, 0)


FAULTS = {
    "milliseconds": lambda t, q, tau: (1000 * t, q, tau),
    "degrees": lambda t, q, tau: (t, np.degrees(q), tau),
    "dead": lambda t, q, tau: (t, q, tau * [1, 0]),
    "clipped": lambda t, q, tau: (t, q, np.minimum(tau, np.quantile(tau, 0.9, axis=0))),
    "still": lambda t, q, tau: (t, 0 * q, tau),
    "one-way": lambda t, q, tau: (t, np.c_[q[:, 0], t / 6], tau),
    "gaps": lambda t, q, tau: (t, np.where((np.arange(len(t)) % 60 < 45)[:, None], np.nan, q), tau),
    "sign": lambda t, q, tau: (t, q, tau * [1, -1]),
    "swapped": lambda t, q, tau: (t, q, tau[:, ::-1]),
    "zero": lambda t, q, tau: (t, np.c_[q[:, 0] + 0.5, q[:, 1]], tau),
    "absolute": lambda t, q, tau: (t, q.cumsum(1), tau),
    "current": lambda t, q, tau: (t, q, tau * [1, 5]),
    "gravity": lambda t, q, tau: (t, q, make_log(weightless).tau),
    "lag": lambda t, q, tau: (t, q, make_log(lag=0.06).tau),
    "poor-fit": lambda t, q, tau: (t, q, tau + 8 * np.sin(9 * q)),
    "excitation": lambda t, q, tau: (t, q / 30, two_link(*(x / 30 for x in motion(t, 2, 0))) + tau - clean(t)),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_the_kinds_of_finding(robot, kind):
    log = make_log()
    findings = {each.kind: each for each in findings_of(robot, sysid.Log(*FAULTS[kind](log.t, log.q, log.tau)))}
    assert set(findings[kind].joints) <= set(robot.joint_names) and len(findings[kind].message) > 20


def test_millimetres_are_a_finding(tmp_path):
    model = 'dh = "standard"\nlink = [{ type = "prismatic", mass = 2.0 }]\nlimits = { lower = -1.5, upper = 1.5 }'
    (tmp_path / "lift.toml").write_text(model)
    log = make_log(lambda q, qd, qdd: 2 * (qdd + 9.81), 1)
    findings = findings_of(sysid.load_robot(tmp_path / "lift.toml"), sysid.Log(log.t, 1000 * log.q, log.tau))
    assert "millimetres" in [finding.kind for finding in findings]


def test_validation_plots_and_reports(fit, robot, tmp_path):
    log = make_log(seed=1, seconds=6, lag=0.01)
    checked = sysid.check_log(fit, log, cutoff=4.0)
    assert len(checked.score.errors) == 3 and max(checked.score.errors) < 0.05
    assert checked.score.lag == pytest.approx(0.01, abs=0.003)
    bare = sysid.validate(fit, [make_log(partial(two_link, payload=3.0), seed=1, seconds=6)])
    assert bare.failures and are_strings(bare.failures) and bare.recovery is None and bare.tracking is None

    (tmp_path / "short.toml").write_text('like = "two-link"\nduration = 2\nrate = 100')
    run("simulate", tmp_path / "short.toml", "-o", tmp_path / "run.csv")
    truth = sysid.load_truth(tmp_path / "run.truth.json")
    assert truth.robot.joint_names == robot.joint_names
    validation = sysid.validate(fit, [log], truth=truth)
    figures = [
        *(plot(fit) for plot in (plots.plot_parameters, plots.plot_correlations, plots.plot_comparison)),
        *(plot(checked) for plot in (plots.plot_torque, plots.plot_residuals)),
        *(plot(checked, checked) for plot in (plots.plot_friction, plots.plot_states)),
        plots.plot_drift(robot, validation.replay),
        plots.plot_truth({fit: validation.recovery}),
        plots.plot_tracking(robot, validation.tracking),
    ]
    assert all(isinstance(figure, Figure) and figure.axes for figure in figures)
    for name, arguments in {"fit.html": (fit, [log]), "check.html": (bare,)}.items():
        sysid.write_report(tmp_path / name, *arguments)
        assert "<html" in (tmp_path / name).read_text(encoding="utf-8")


def test_regression():
    x = np.linspace(-1, 1, 40)
    phi, y = np.vander(x, 3), 1 + x + np.random.default_rng(0).normal(0, 0.01, 40)
    plain, ridge, bayes = (solve(phi, y) for solve in (regression.least_squares, regression.ridge, regression.bayes))
    for estimate in plain, ridge, bayes:
        assert isinstance(estimate, regression.Estimate) and estimate.mean == pytest.approx([0, 1, 1], abs=0.02)
        assert estimate.covariance == pytest.approx(estimate.factor @ estimate.factor.T)
        assert estimate.std**2 == pytest.approx(np.diag(estimate.covariance))
        assert (estimate.rank, estimate.null_space.shape, estimate.sample(4).shape) == (3, (3, 0), (4, 3))
        mean, std = estimate.predict(phi)
        noisy = estimate.predict(phi, noise=True)
        assert np.c_[noisy.mean, noisy.std] == pytest.approx(np.c_[mean, np.hypot(std, estimate.noise)])
        assert_accepts(estimate.predict, lambda phi, *, noise=False: ...)
        assert_accepts(estimate.sample, lambda count, *, seed=None: ...)
    assert ridge.strength == ridge.strengths[np.argmin(ridge.errors)]
    assert bayes.prior_scale > 0 and np.isfinite(bayes.log_evidence)
    assert [len(rows) for rows in regression.split(40)] == [24, 8, 8]
    for folds in regression.k_fold(40), regression.block_folds(40):
        assert len(folds) == 5 and regression.cross_validate(phi, y, folds=folds) < 1e-3
