import math
from dataclasses import replace

import numpy as np
import pytest
from exact_fits import changed, exact_fit, with_drives

from sysid import load_robot
from sysid.consistency.link_values import physical_values
from sysid.drives.drive import DriveParameter
from sysid.estimation.records import TermChoice
from sysid.robot.planar import with_planar_values

TRUE = {"m1": 1.7, "l1": 0.42, "lg1": 0.19, "J1": 0.031, "m2": 0.9, "l2": 0.35, "lg2": 0.16, "J2": 0.012}
RODS = TRUE | {"lg1": 0.21, "J1": 1.7 * 0.42**2 / 12, "lg2": 0.175, "J2": 0.9 * 0.35**2 / 12}
MASSES = {"m1": 1.7, "m2": 0.9}


def planar(folder, links=2, plane="vertical"):
    path = folder / "arm.toml"
    path.write_text(f'version = 1\nplane = "{plane}"\n' + "[[link]]\nmass = 1.5\nlength = 0.4\n" * links)
    return load_robot(path)


def fitted(values=TRUE, robot=None, **options):
    robot = robot or load_robot("two-link")
    return exact_fit(robot, with_drives(with_planar_values(robot, values), viscous=0.1, coulomb=0.2), **options)


def named(fit, source):
    return {name for name, estimate in fit.physical.estimates.items() if estimate.source == source}


def holds(estimate, truth):
    low, high = estimate.interval()
    return low <= truth <= high


def distance(fit, arm):
    """Squared, between an arm's weights and the fit's, in standard errors."""
    return np.sum((fit.posterior.likelihood.factor @ (fit.posterior.model.values(arm) - fit.posterior.mean)) ** 2)


@pytest.mark.parametrize(
    ("plane", "known", "assume", "determined"),
    [
        ("vertical", (), None, "l1"),
        ("horizontal", (), None, ""),
        ("vertical", ("m2",), None, "l1 lg2 J2"),
        ("vertical", ("m1", "m2"), None, "l1 lg1 lg2 J1 J2"),
        ("vertical", (), "rods", "m1 l1 lg1 J1 m2 l2 lg2 J2"),
        ("horizontal", (), "rods", "J1 J2"),  # J2 = a2/4 and J1 = (a1 − 4·a3²/(3·a2))/4
        ("horizontal", ("l1",), "rods", "m1 J1 m2 l2 lg2 J2"),
    ],
)
def test_what_is_determined_follows_the_closed_form(tmp_path, plane, known, assume, determined):
    fit = fitted(RODS, planar(tmp_path, 2, plane), noise=1e-6, known={k: RODS[k] for k in known}, assume=assume)
    assert named(fit, "data") == set(determined.split())
    for name in named(fit, "data") | named(fit, "given"):
        assert fit.parameters[name].value == pytest.approx(RODS[name], rel=1e-4)
    assert distance(fit, fit.arm) < 10


@pytest.mark.parametrize("method", ["ls", "ridge"])
def test_without_a_prior_the_rest_is_undetermined_but_an_arm_is_given(method):
    fit = fitted(method=method, known=MASSES)
    assert named(fit, "undetermined") == {"l2"}
    assert named(fit, "given") == set(MASSES)
    assert math.isnan(fit.parameters["l2"].value)
    assert fit.arm.lengths == pytest.approx((0.42, 0.3), rel=0.02)
    assert len(fit.sample(2)) == 2


def test_l1_is_the_ratio_of_two_base_parameters_with_its_error():
    fit = fitted(noise=0.1)
    a3, a5 = fit.posterior.mean[[2, 4]]
    slope = np.array([1 / a5, -a3 / a5**2])
    assert fit.parameters["l1"].value == pytest.approx(a3 / a5, rel=1e-4)
    assert fit.parameters["l1"].std == pytest.approx(
        np.sqrt(slope @ fit.posterior.covariance[2:5:2, 2:5:2] @ slope), rel=0.01
    )


def test_a_fit_whose_covariance_was_widened_widens_the_physical_values():
    fit = fitted()
    wide = changed(
        fit, covariance=9 * fit.posterior.covariance, likelihood=replace(fit.posterior.likelihood, dispersion=9)
    )
    assert wide.parameters["l1"].std == pytest.approx(3 * fit.parameters["l1"].std, rel=0.01)


def test_errors_are_as_large_as_stated():
    fits = [fitted(seed=seed, noise=0.03, known=MASSES) for seed in range(24)]
    names = ("l1", "lg1", "lg2", "J1", "J2")
    scores = [(fit.parameters[name].value - TRUE[name]) / fit.parameters[name].std for fit in fits for name in names]
    assert 0.8 < np.sqrt(np.mean(np.square(scores))) < 1.2


@pytest.mark.parametrize(("heavier", "longer"), [(0.2, 0.5), (0.3, 2), (3, 1), (30, 2)])
def test_a_wrong_description_biases_no_data_value_and_its_intervals_hold(heavier, longer):
    factors = {"m": heavier, "l": longer, "J": heavier * longer**2}
    true = {name: value * factors[name[0]] for name, value in TRUE.items()}
    assert all(holds(estimate, true[name]) for name, estimate in fitted(true).physical.estimates.items())
    known, near = {name: true[name] for name in MASSES}, with_planar_values(load_robot("two-link"), true)
    far, near = fitted(true, known=known, noise=0.01), fitted(true, near, known=known, noise=0.01)
    for name in ("l1", "lg1", "lg2", "J2"):
        assert abs(far.parameters[name].value - near.parameters[name].value) < 0.03 * near.parameters[name].std


def test_a_slow_log_does_not_determine_what_a_brisk_one_would():
    fit = fitted(pace=0.02, known=MASSES)
    assert named(fit, "data") == {"lg2"}
    assert fit.parameters["J2"].leaning > 0.5
    assert any("barely excite l1" in sentence for sentence in fit.physical.advice)


def test_the_advice_is_what_settles_the_rest():
    advice = " ".join(fitted().physical.advice)
    assert "determine only l1" in advice
    assert "To settle lg1, J1, lg2 and J2, weigh both links, and pass --known m1=…,m2=…" in advice
    assert "l2 has no effect" in advice
    assert "weigh link 1, and pass --known m1=…" in " ".join(fitted(known={"m2": 0.9}).physical.advice)
    assert fitted(RODS, assume="rods").physical.advice == ()


def test_a_horizontal_arm_needs_a_ruler_too(tmp_path):
    assert "measure l1" in " ".join(fitted(robot=planar(tmp_path, 2, "horizontal")).physical.advice)


@pytest.mark.parametrize(
    ("given", "culprit"),
    [({"known": {"m1": 1.7, "m2": 1.5}}, "the known m2:"), ({"assume": "rods"}, "the assumption of uniform rods:")],
)
def test_a_contradiction_is_named_and_leaves_l1_alone(given, culprit):
    values = TRUE | {"lg2": 0.3, "J2": 0.001}
    fit, plain = fitted(values, noise=0.005, **given), fitted(values, noise=0.005)
    assert fit.physical.cost.large
    assert not plain.physical.cost.large
    assert culprit in fit.physical.advice[0]
    assert fit.parameters["l1"].value == pytest.approx(plain.parameters["l1"].value)
    assert fit.arm.lengths[0] == pytest.approx(plain.parameters["l1"].value, rel=1e-4)
    assert "unreliable" in fit.parameters["J1"].remark
    assert all(body.inertial.possible for body in fit.arm.bodies)


def test_links_that_are_not_quite_rods_are_told_from_rods():
    """Rods add one constraint, so a rise in χ² that five would allow is a conflict."""
    nearly = (fitted(RODS | {"J1": RODS["J1"] * k}, assume="rods").physical for k in np.arange(1, 2, 0.015))
    physical = next(found for found in nearly if found.cost.chi2 > 16.5)
    assert physical.cost.chi2 < 20.5 and physical.cost.large
    assert "contradict the assumption of uniform rods" in physical.advice[0]
    true = [fitted(RODS, seed=seed, assume="rods").physical for seed in range(10)]
    assert not any(found.cost.large for found in true)
    assert all("rests on the assumption" in estimate.remark for estimate in true[0].estimates.values())


def test_masses_in_grams_are_all_blamed_and_give_no_numbers():
    fit = fitted(known={"m1": 1700, "m2": 900})
    assert "m1 and m2, but fit them as grams. Give them in kg: m1=1.7,m2=0.9." in fit.physical.advice[0]
    assert math.isnan(fit.parameters["lg2"].value)
    assert fit.parameters["l1"].value == pytest.approx(TRUE["l1"], rel=0.02)
    assert "over 10,000" in fit.physical.cost.message


def test_a_rotor_is_not_said_to_change_a_length_in_a_noisy_fit():
    fit = fitted(TRUE | {"J1": 0.002}, known=MASSES, noise=0.1)
    fit = changed(fit, comparison=(TermChoice((DriveParameter("rotor", 0),), 0.0, False, "aliased"),))
    assert {name for name, estimate in fit.parameters.items() if "rotor" in estimate.remark} - {"J1"} == {"a1"}


def test_advice_gives_the_links_own_names(tmp_path):
    (tmp_path / "arm.toml").write_text('plane = "vertical"\nlink = [{ name = "upper_arm" }, {}]')
    fit = fitted(robot=load_robot(tmp_path / "arm.toml"), known={"m2": 0.9})
    assert "weigh link 1 (upper_arm)" in " ".join(fit.physical.advice)


def test_weights_that_no_arm_has_cost_much_and_leave_l1_alone():
    fit = fitted(change=[-0.21, 0, 0, 0, 0, 0, 0, 0, 0])  # a1 below m2·l1² for every possible m2
    assert fit.physical.cost.large
    assert fit.physical.cost.chi2 == pytest.approx(distance(fit, fit.arm), rel=0.01)
    assert fit.arm.lengths[0] == pytest.approx(fit.posterior.mean[2] / fit.posterior.mean[4], rel=1e-3)
    assert fit.physical.advice[0].startswith("No physically consistent arm")


def test_a_hidden_rotor_is_remarked_on_where_it_matters():
    fit = changed(fitted(known=MASSES), comparison=(TermChoice((DriveParameter("rotor", 0),), 0.0, False, "aliased"),))
    remarks = {name: estimate.remark for name, estimate in fit.physical.estimates.items() if estimate.remark}
    assert remarks == {"J1": "includes joint 1's rotor inertia"}


def test_bounds_on_the_masses_widen_what_rests_on_them():
    exact, bounded = fitted(known=MASSES), fitted(known={"m1": (1.65, 1.75), "m2": (0.88, 0.92)})
    assert named(bounded, "data") == named(exact, "data")
    assert bounded.parameters["m2"].interval() == pytest.approx((0.88, 0.92))
    assert bounded.parameters["lg2"].std == pytest.approx(0.16 / 0.9 * 0.04 / np.sqrt(12), rel=0.05)
    assert all(0.88 < arm.bodies[1].inertial.mass < 0.92 for arm in bounded.sample(5))


def test_a_point_mass_gets_no_negative_inertia():
    fits = [fitted(TRUE | {"J2": 1e-9}, seed=seed, noise=0.002, known=MASSES) for seed in range(4)]
    assert any("the logs alone give -" in fit.parameters["J2"].remark for fit in fits)
    assert all(0 < fit.parameters["J2"].value < 1e-4 and not fit.physical.cost.large for fit in fits)


@pytest.mark.parametrize("plane", ["vertical", "horizontal"])
def test_a_counterweight_that_the_description_lacks_is_found(tmp_path, plane):
    fit = fitted(TRUE | {"lg2": -0.2}, planar(tmp_path, 2, plane), noise=1e-5)
    assert distance(fit, fit.arm) < 1
    assert fit.parameters["lg2"].value < 0


@pytest.mark.parametrize("links", [1, 3, 4])
def test_any_number_of_links(tmp_path, links):
    robot, rng = planar(tmp_path, links), np.random.default_rng(links)
    true = {name: value * rng.uniform(0.7, 1.4) for name, value in physical_values(robot).items()}
    fit = fitted(true, robot, noise=1e-6, known={name: true[name] for name in true if name[0] == "m"})
    assert list(fit.physical.estimates) == list(true)
    assert named(fit, "prior") == {f"l{links}"}
    assert all(fit.parameters[name].value == pytest.approx(true[name], rel=1e-3) for name in named(fit, "data"))


@pytest.mark.parametrize("plane", ["vertical", "horizontal"])
def test_samples_differ_widely_and_yet_keep_to_very_sharp_data(tmp_path, plane):
    fit = fitted(robot=planar(tmp_path, 2, plane), noise=1e-6)
    arms = fit.sample(25, seed=1)
    assert np.mean([distance(fit, arm) for arm in arms]) == pytest.approx(len(fit.posterior.mean), rel=0.35)
    assert np.std([np.log(arm.bodies[1].inertial.mass) for arm in arms]) > 0.1
    assert all(body.inertial.possible for arm in arms for body in arm.bodies)
    assert physical_values(fit.sample(1, seed=1)[0]) == physical_values(arms[0]) != physical_values(arms[1])


def test_a_length_that_noise_puts_near_zero_does_not_narrow_its_own_prior():
    """The logs give l1 = 0.01 ± 0.07 m, three standard errors below the truth."""
    true = TRUE | {"l1": 0.2}
    exact = fitted(true, pace=0.2)
    a3, a5 = exact.posterior.mean[[2, 4]]
    std = np.sqrt(exact.posterior.covariance[2, 2]) / a5
    noise = 0.02 * 0.07 / std
    a3 = fitted(true, pace=0.2, noise=noise).posterior.mean[2]
    l1 = fitted(true, pace=0.2, noise=noise, change=(0.01 * a5 - a3) * np.eye(9)[2]).parameters["l1"]
    assert l1.source == "prior" and holds(l1, 0.2) and l1.interval()[0] > 0.03


def test_sampled_intervals_are_those_of_the_posterior():
    """Against draws of the stated prior, weighted by the likelihood, on a log so noisy that many of them count."""
    robot = load_robot("two-link")
    fit = exact_fit(robot, with_planar_values(robot, TRUE), noise=2.0, terms=())
    prior, rng = fit.physical._laplace.problem.prior, np.random.default_rng(0)
    mass, length, centre, inertia = prior.coordinates.links.values(prior.thick_nominal)[:-1].reshape(2, 4).T
    heavier, longer, shift, wider = prior.log_std * rng.normal(size=(4, 400_000, 2))
    m, stretch, gyration = mass * np.exp(heavier), np.exp(longer), np.sqrt(inertia / mass)
    l1, lg = length[0] * stretch[:, 0], stretch * (centre + np.sqrt(2) * gyration * shift)
    moment, about_joint = m * lg, m * (lg**2 + (stretch * gyration * np.exp(wider)) ** 2)
    base = [
        about_joint[:, 0] + m[:, 1] * l1**2,
        about_joint[:, 1],
        l1 * moment[:, 1],
        moment[:, 0] + m[:, 1] * l1,
        moment[:, 1],
    ]
    chi2 = np.sum((np.transpose(base) @ fit.posterior.likelihood.factor.T - fit.posterior.likelihood.target) ** 2, 1)
    weights = np.exp((chi2.min() - chi2) / 2)
    assert weights.sum() ** 2 / np.sum(weights**2) > 200
    for name, drawn in {"l1": l1, "m1": m[:, 0], "m2": m[:, 1], "lg1": lg[:, 0], "lg2": lg[:, 1]}.items():
        low, high = fit.parameters[name].interval()
        assert fit.parameters[name].source == "prior"
        assert 0.9 < np.average((low < drawn) & (drawn < high), weights=weights) < 0.99, name
