"""In words: what contradicts the logs, or else which values they leave open and what would settle those."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from sysid.arrays import Array
from sysid.consistency.coordinates import ArmCoordinates, PlanarLinks
from sysid.consistency.given import Given
from sysid.consistency.laplace import LaplaceApproximation
from sysid.consistency.link_values import symbol_of, unit_of
from sysid.consistency.misfit import misfit_of
from sysid.consistency.nearest_arm import NearestArmProblem
from sysid.consistency.rotor_release import given_hidden_rotors, with_free_rotor
from sysid.errors import Finding, SysidError
from sysid.estimation.posterior import Posterior
from sysid.logs.effort import Caveat
from sysid.robot.robot import Robot
from sysid.wording import listed

_listed = partial(listed, most=12)

_RODS = "the assumption of uniform rods"
_MOST_SUSPECTS = 8  # given values that are tried one by one; each takes one more solution
_MOST_WEIGHED = 2  # links of a spatial arm: more would mean taking it apart
_THOUSANDTHS = {("kg",): "grams", ("m",): "millimetres", ("kg", "m"): "grams and millimetres"}
_LEAST_IN_THOUSANDTHS = 5.0  # a smaller number was not meant in grams or millimetres


def cause_of_misfit(laplace: LaplaceApproximation, wrong_zero: bool) -> str:
    """Why the consistent arm fits badly: what was given, if the fit is good without it, and else the model or logs."""
    problem, given = laplace.problem, laplace.problem.given
    if wrong_zero:
        return "No physically consistent arm explains the logs with their angles as they are. Mend those first."
    if of_rotors := contradicted_rotors(problem.posterior, given):
        return of_rotors.message
    if not given or not _fits(problem.posterior, Given()):
        return (
            "No physically consistent arm explains the logs. Check the description's geometry, the joints' zeros and "
            "signs, and the torque's scale. On a geared arm, give the rotor inertias that no log can tell from the "
            "links."
        )
    if wrong_units := _wrong_units(problem):
        return wrong_units

    masses = [name for name in given.ranges if unit_of(name) == "kg"]
    if masses and any(Caveat.CURRENT in log.caveats for log in problem.posterior.logs):
        return (
            f"The logs contradict the known {_listed(masses)}, most likely because their effort is motor current "
            "and not torque. Give `torque_constant` under [drives] in a model file, or leave the masses out."
        )
    sentence = (
        f"The logs contradict {_culprits(laplace)}: without that, a physically consistent arm fits them. "
        "Check it, or leave it out."
    )
    if masses:
        sentence += f" If {_listed(masses)} {'are' if len(masses) > 1 else 'is'} right, check the torque's scale."
    return sentence


def contradicted_rotors(posterior: Posterior, given: Given) -> Finding | None:
    """For a consistent arm that fits badly: the hidden rotors that were given, if it fits once they are free."""
    hidden = given_hidden_rotors(posterior)
    values = dict(zip(posterior.model.names, posterior.mean, strict=True))
    each_alone = [(rotor,) for rotor in hidden if values.get(rotor.name)]
    zeros = tuple(rotor for rotor in hidden if not values.get(rotor.name))
    for rotors in dict.fromkeys(filter(None, [*each_alone, zeros, tuple(hidden)])):
        freed = posterior
        for rotor in rotors:
            freed = with_free_rotor(freed, rotor, hidden[rotor])
        if _fits(freed, given):
            robot = posterior.robot
            each = [f"{rotor.name} = {values.get(rotor.name, 0):g} {robot.drive_unit(rotor)}" for rotor in rotors]
            message = (
                f"The logs contradict the given {listed(each)}: no physically consistent link makes up the rest of "
                "the joint's inertia. A rotor counts times its gear ratio squared. Check it, or leave it to the fit."
            )
            return Finding("known", tuple(robot.joint_names[rotor.motor] for rotor in rotors), message)
    return None


def _culprits(laplace: LaplaceApproximation) -> str:
    """Each given thing without which the arm fits, or all of them if no single one is enough."""
    problem, given = laplace.problem, laplace.problem.given
    if not laplace.misfit.large:  # then only the rods' own test has failed
        return _RODS
    without = {}
    for name in given.ranges:
        others = {other: ends for other, ends in given.ranges.items() if other != name}
        without[f"the known {name}"] = replace(given, ranges=others)
    if given.rods:
        without[_RODS] = replace(given, rods=False)
    culprits = []
    if len(without) <= _MOST_SUSPECTS:
        culprits = [suspect for suspect, rest in without.items() if _fits(problem.posterior, rest)]
    return " or ".join(culprits) or f"{_listed(without)}, taken together"


def _wrong_units(problem: NearestArmProblem) -> str | None:
    """The cause, if the known values fit once they are read in grams or millimetres."""
    ranges = problem.given.ranges
    for units, thousandths in _THOUSANDTHS.items():
        meant = {
            name: (low / 1000, high / 1000)
            for name, (low, high) in ranges.items()
            if unit_of(name) in units and high > _LEAST_IN_THOUSANDTHS
        }
        has_each_unit = {unit_of(name) for name in meant} == set(units)
        if has_each_unit and _fits(problem.posterior, Given({**ranges, **meant})):
            values = ",".join(f"{name}={low:g}" for name, (low, high) in meant.items() if low == high)
            remedy = f"Give them in {listed(units)}: {values}." if values else f"Give them in {listed(units)}."
            return f"The logs contradict the known {_listed(meant)}, but fit them as {thousandths}. {remedy}"
    return None


def _fits(posterior: Posterior, given: Given) -> bool:
    """Whether a consistent arm fits the logs, with this given in place of what was."""
    coordinates = ArmCoordinates(posterior)
    try:
        x = NearestArmProblem(posterior, coordinates, given).solve()
    except SysidError:
        return False
    return not misfit_of(posterior, coordinates.parameters(x)).large


def open_questions(laplace: LaplaceApproximation) -> Iterator[str]:
    """Sentences on the values that the logs do not identify. Masks are (values,), and false for the total mass."""
    is_open = ~(laplace.is_identified | laplace.is_given)
    is_open[-1] = False
    if not is_open.any():
        return
    yield _what_is_identified(laplace, is_open)

    bounded = [k for k in laplace.bounded if laplace.is_identified[k]]
    known_rows = [laplace.parameter_rows, laplace.given_rows, laplace.value_rows[bounded]]
    is_identifiable = laplace.fixed_by(*known_rows)
    if weak := _names(laplace, is_open & is_identifiable):
        yield f"These logs barely excite {_listed(weak)}. Record a faster and wider motion: `sysid excite` plans one."
    yield from _remedies(laplace, known_rows, is_open & ~is_identifiable)


def _what_is_identified(laplace: LaplaceApproximation, is_open: Array) -> str:
    identified = _names(laplace, laplace.is_identified & ~laplace.is_only_bounded)
    others = _names(laplace, is_open)
    subject = "The logs and what was given" if laplace.problem.given else "The logs"
    if laplace.problem.posterior.settings.method == "bayes":
        fate = "are from the prior" if len(others) > 1 else "is from the prior"
    else:
        fate = "are undetermined" if len(others) > 1 else "is undetermined"

    if len(others) < len(identified):
        return f"{subject} determine all but {_listed(others)}, which {fate}."
    if identified:
        return f"{subject} determine only {_listed(identified)}. The other values {fate}."
    return f"{subject} determine no single mass, centre of mass or inertia. Those {fate}."


def _remedies(laplace: LaplaceApproximation, known_rows: list[Array], is_open: Array) -> Iterator[str]:
    """For the values that no motion would identify: a measurement, or an assumption."""
    links = laplace.problem.coordinates.links
    measured = _worth_measuring(laplace, known_rows, is_open)
    if len(measured) > _MOST_WEIGHED and not isinstance(links, PlanarLinks):
        yield from _without_dismantling(laplace.problem.posterior)
    elif measured:
        gained = is_open & laplace.fixed_by(*known_rows, laplace.value_rows[measured])
        gained[measured] = False
        names = [laplace.names[k] for k in measured]
        task = _measuring_task(names, links.robot)
        option = ",".join(f"{name}=…" for name in names)
        yield f"To settle {_listed(_names(laplace, gained))}, {task}, and pass --known {option}"
    if isinstance(links, PlanarLinks) and not laplace.problem.given.rods:
        for name in _names(laplace, is_open & laplace.independent_of(*known_rows)):
            yield f"{name} has no effect on the torque, so only a measurement or an assumption can give it."
        if laplace.fixed_by(*known_rows, laplace.rows_of(links.rod_equations)).all():
            yield "If the links are uniform rods, --assume rods settles every value."


def _without_dismantling(posterior: Posterior) -> Iterator[str]:
    """For an arm whose links nobody will weigh. A load settles no single link, but does settle their scale."""
    yield "No motion would determine them all. Predicted torque and control need only the base parameters."
    if not (posterior.torque_constants or posterior.motion):
        yield (
            "To check the scale of the torques and masses, record the arm again with a weighed load, and add "
            "`--loaded LOG --load-mass KG`."
        )


def _worth_measuring(laplace: LaplaceApproximation, known_rows: list[Array], is_open: Array) -> list[int]:
    """The masses and lengths that would settle other values, less each one that the others make needless."""

    def fixed_with(measured: list[int]) -> Array:
        return laplace.fixed_by(*known_rows, laplace.value_rows[measured])

    symbols = [symbol_of(name) for name in laplace.names]
    measured = [k for easy in ("m", "l") for k, symbol in enumerate(symbols) if symbol == easy and is_open[k]]
    gained = is_open & fixed_with(measured)
    gained[measured] = False
    if not gained.any():
        return []
    for k in reversed(measured):
        fewer = [other for other in measured if other != k]
        if fixed_with(fewer)[gained].all():
            measured = fewer
    return measured


def _measuring_task(names: Sequence[str], robot: Robot) -> str:
    """As in "weigh both links and measure l1"."""
    tasks = []
    if numbers := [int(name[1:]) for name in names if symbol_of(name) == "m"]:
        tasks.append(f"weigh {_links_called(numbers, robot)}")
    if lengths := [name for name in names if symbol_of(name) == "l"]:
        tasks.append(f"measure {_listed(lengths)}")
    return " and ".join(tasks)


def _links_called(numbers: Sequence[int], robot: Robot) -> str:
    if len(numbers) == len(robot.bodies):
        return {1: "the link", 2: "both links"}.get(len(numbers), "every link")
    labels = []
    for number in numbers:
        link = robot.bodies[number - 1].link
        labels.append(str(number) if link == f"link{number}" else f"{number} ({link})")
    return f"{'links' if len(numbers) > 1 else 'link'} {_listed(labels)}"


def _names(laplace: LaplaceApproximation, mask: Array) -> list[str]:
    """Of the chosen values, without the total mass."""
    return [name for name, chosen in zip(laplace.names[:-1], mask[:-1], strict=True) if chosen]
