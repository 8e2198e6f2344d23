"""In words: which values the logs leave open, and what would settle them."""

from collections.abc import Iterator, Sequence
from functools import partial

from sysid.arrays import Array
from sysid.consistency.bodies import PlanarBodies
from sysid.consistency.given import symbol_of
from sysid.consistency.information import Information
from sysid.consistency.newton import linearised
from sysid.robot.robot import Robot
from sysid.wording import listed

_listed = partial(listed, most=12)


def open_questions(told: Information) -> Iterator[str]:
    problem, names = told.problem, told.names[:-1]
    left = ~(told.determined | told.given)[:-1]
    if not left.any():
        return
    found, rest = _chosen(names, told.determined & ~told.pinched), _chosen(names, left)
    subject = "The logs" + " and what was given" * bool(problem.conditions.ranges or problem.conditions.rods)
    verbs = ("leans on the description", "lean on the description")
    fate = (verbs if problem.posterior.settings.method == "bayes" else ("is undetermined", "are undetermined"))[
        len(rest) > 1
    ]
    if len(rest) < len(found):
        yield f"{subject} determine all but {_listed(rest)}, which {fate}."
    elif found:
        yield f"{subject} determine only {_listed(found)}. The other values {fate}."
    else:
        yield f"{subject} determine combinations of the links' values, but none alone. The single values {fate}."
    rows = [told.weights, told.equations, told.gradients[[k for k in told.bounded if told.determined[k]]]]
    settled = told.settled_by(*rows)[:-1]
    if weak := _chosen(names, left & settled):
        yield f"These logs barely excite {_listed(weak)}. Record a faster and wider motion: `sysid excite` plans one."
    yield from _remedies(told, rows, left & ~settled)


def _remedies(told: Information, rows: list[Array], left: Array) -> Iterator[str]:
    problem, bodies = told.problem, told.problem.unknowns.bodies
    names = bodies.names[:-1]
    unseen = left & told.untouched_by(*rows)[:-1]
    measured = _worth_measuring(names, told, rows, left)
    if measured:
        gained = left & told.settled_by(*rows, told.gradients[measured])[:-1]
        gained[measured] = False
        option = ",".join(f"{names[k]}=…" for k in measured)
        task = _task([names[k] for k in measured], bodies.robot)
        yield f"To settle {_listed(_chosen(names, gained))}, {task}, and pass --known {option}"
    if isinstance(bodies, PlanarBodies) and not problem.conditions.rods:
        for name in _chosen(names, unseen):
            yield f"{name} has no effect on the torque, so only a measurement or an assumption can give it."
        rods = linearised(bodies.unlike_rods, told.x)[1] @ told.root
        if told.settled_by(*rows, rods).all():
            yield "If the links are uniform rods, --assume rods settles every value."


def _worth_measuring(names: Sequence[str], told: Information, rows: list[Array], left: Array) -> list[int]:
    """The masses and lengths that would settle other values, less each one that the others make needless."""
    easy = [k for symbol in ("m", "l") for k, name in enumerate(names) if symbol_of(name) == symbol and left[k]]
    wanted = left & told.settled_by(*rows, told.gradients[easy])[:-1]
    wanted[easy] = False
    if not wanted.any():
        return []
    for k in reversed(easy):
        fewer = [other for other in easy if other != k]
        if told.settled_by(*rows, told.gradients[fewer])[:-1][wanted].all():
            easy = fewer
    return easy


def _task(names: list[str], robot: Robot) -> str:
    masses = [name[1:] for name in names if symbol_of(name) == "m"]
    lengths = [name for name in names if symbol_of(name) == "l"]
    links, own = len(robot.bodies), (robot.bodies[int(number) - 1].link for number in masses)
    labels = [n if link == f"link{n}" else f"{n} ({link})" for n, link in zip(masses, own, strict=True)]
    which = f"link{'s' * (len(masses) > 1)} {_listed(labels)}"
    if len(masses) == links:
        which = {1: "the link", 2: "both links"}.get(links, "every link")
    return " and ".join([f"weigh {which}"] * bool(masses) + [f"measure {_listed(lengths)}"] * bool(lengths))


def _chosen(names: Sequence[str], mask: Array) -> list[str]:
    return [name for name, chosen in zip(names, mask, strict=False) if chosen]
