"""In words: what contradicts the logs."""

from sysid.arrays import Array
from sysid.consistency.cost import cost_of
from sysid.consistency.given import Ranges, unit_of
from sysid.consistency.problem import ArmProblem
from sysid.errors import SysidError
from sysid.logs.effort import Caveat
from sysid.wording import listed

_RODS = "the assumption of uniform rods"
_SUSPECTS = 8  # given values that are tried one by one; each takes one more solution
_SLIPS = ((("kg",), "grams"), (("m",), "millimetres"), (("kg", "m"), "grams and millimetres"))
_THOUSANDS = 5.0  # kg or m: a smaller number was not meant in grams or millimetres


def blame(problem: ArmProblem, x: Array, wrong_zero: bool) -> str:
    """Why the possible arm x fits badly: what was given, if the fit is good without it, and else the model or logs."""
    posterior, ranges, rods = problem.posterior, problem.conditions.ranges, problem.conditions.rods

    def fits_without(*dropped: str) -> bool:
        kept = {name: ends for name, ends in ranges.items() if name not in dropped}
        return _fits(problem, kept, rods and _RODS not in dropped)

    if wrong_zero:
        return "No possible arm explains the logs with their angles as they are. Mend those first."
    given, masses = [*ranges, *[_RODS] * rods], [name for name in ranges if unit_of(name) == "kg"]
    if not given or not fits_without(*given):
        return (
            "No possible arm explains the logs. Check the description's geometry, the joints' zeros and signs, and "
            "the torque's scale. On a geared arm, give the rotor inertias that no log can tell from the links."
        )
    if slip := _slip(problem):
        return slip
    if masses and any(Caveat.CURRENT in log.caveats for log in posterior.logs):
        return (
            f"The logs contradict the known {listed(masses, 12)}, most likely because their effort is motor current "
            "and not torque. Give `torque_constant` under [drives] in a model file, or leave the masses out."
        )
    slight = not cost_of(posterior, problem.unknowns.weights(x)).large  # then only the rods' own test has failed
    culprits = [_RODS] if slight else [name for name in given if len(given) <= _SUSPECTS and fits_without(name)]
    words = [name if name == _RODS else f"the known {name}" for name in culprits or given]
    what = " or ".join(words) if culprits else f"{listed(words, 12)}, taken together"
    scale = f" If {listed(masses, 12)} {'are' if masses[1:] else 'is'} right, check the torque's scale." * bool(masses)
    return f"The logs contradict {what}: without that, a possible arm fits them. Check it, or leave it out.{scale}"


def _slip(problem: ArmProblem) -> str:
    """The blame, if the known values fit once they are read in thousandths."""
    ranges = problem.conditions.ranges
    for units, word in _SLIPS:
        large = {name: ends for name, ends in ranges.items() if unit_of(name) in units and ends[1] > _THOUSANDS}
        meant = {name: (low / 1000, high / 1000) for name, (low, high) in large.items()}
        if {unit_of(name) for name in meant} == set(units) and _fits(problem, {**ranges, **meant}, rods=False):
            values = ",".join(f"{name}={low:g}" for name, (low, high) in meant.items() if low == high)
            return (
                f"The logs contradict the known {listed(meant, 12)}, but fit them as {word}. "
                f"Give them in {listed(units)}{f': {values}' * bool(values)}."
            )
    return ""


def _fits(problem: ArmProblem, ranges: Ranges, rods: bool) -> bool:
    try:
        x = ArmProblem(problem.posterior, problem.unknowns, ranges, rods).nearest()
    except SysidError:
        return False
    return not cost_of(problem.posterior, problem.unknowns.weights(x)).large
