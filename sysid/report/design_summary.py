"""A design in words and tables, and as plain data."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from sysid.excitation.designed_motion import Design
from sysid.excitation.limits import QUANTITIES
from sysid.excitation.safety import FAR
from sysid.excitation.servo_design import CommandDesign
from sysid.tables import percent, table
from sysid.wording import counted, listed

MOST_ROWS = 24  # more forecasts than this are left to the data


def as_text(design: Design) -> str:
    t, (gap, between) = design.motion.t, design.gap
    closest = f"Otherwise, no two shapes come within {100 * FAR:g} cm."
    if between:
        closest = f"The narrowest gap is {100 * gap:.1f} cm, between {between}."
    gain = f"It leaves {design.gain:,.1f} times less variance than the random motion that the search began with."
    if isinstance(design, CommandDesign):
        gain = (
            f"It stops at {counted(design.poses, 'pose')} to creep, step and sweep, which shows friction, delay, "
            "damping and limits."
        )
    trial = f"It is slowed {design.slow:g} times, for a trial. Record the one at full speed, which tells far more."
    margin = f" The margin of {100 * design.envelope.margin:g}% is kept."
    return "\n".join(
        [
            f"{t[-1]:g} s at {1 / t[1]:g} Hz, from rest to rest, designed for {design.goal}.",
            gain if design.slow == 1 else trial,
            "",
            f"Its peaks in SI units, each with its limit if it has one.{'' if design.shortfalls else margin}",
            _limits(design),
            *_other_joints(design),
            *design.shortfalls,
            "",
            *design.notes,
            closest,
            *(["", *_forecasts(design)] if design.slow == 1 and design.forecasts else []),
        ]
    )


def as_data(design: Design) -> dict[str, Any]:
    envelope, t = design.envelope, design.motion.t
    bounds = envelope.centre - envelope.reach, envelope.centre + envelope.reach
    extremes = zip(QUANTITIES, *bounds, design.values.min(axis=1), design.values.max(axis=1), strict=True)
    return {
        "joints": envelope.robot.joint_names,
        "duration": t[-1],
        "rate": round(1 / t[1], 6),
        "slow": design.slow,
        "start": design.motion.q[0],
        "goal": design.goal,
        "gain": design.gain,
        "margin": envelope.margin,
        "margin_kept": not design.shortfalls,
        "shortfalls": design.shortfalls,
        "held": design.held,
        "further_limits": design.further_limits,
        "limits": {name: dict(zip(("lower", "upper", "least", "most"), row, strict=True)) for name, *row in extremes},
        "collisions": {"narrowest_gap": design.gap[0], "between": design.gap[1] or None, "notes": design.notes},
        "noise": design.noise,
        "forecasts": {f.name: dict(zip(f._fields[1:], f[1:], strict=True)) for f in design.forecasts},
        "notices": design.notices,
    }


def _limits(design: Design) -> str:
    envelope, rows = design.envelope, []
    for joint, name in enumerate(envelope.robot.joint_names):
        q, centre, reach = design.values[0, :, joint], envelope.centre[0, joint], envelope.reach[:, joint]
        travel = f"{q.min():.3g}..{q.max():.3g} of {centre - reach[0]:.3g}..{centre + reach[0]:.3g}"
        peaks = zip(np.abs(design.values[1:, :, joint]).max(axis=1), reach[1:], strict=True)
        cells = (f"{peak:.3g}" + (f" of {limit:.4g}" if limit < math.inf else "") for peak, limit in peaks)
        rows.append((name, f"{q[0]:.6g}", travel, *cells))
    return table(("joint", "start", *QUANTITIES), rows, "<>>>>>>")


def _other_joints(design: Design) -> Iterator[str]:
    if design.held:
        yield f"Hold still: {listed((f'{name} at {q:g}' for name, q in design.held.items()), MOST_ROWS)}."
    efforts = {joint: used["effort"] for joint, used in design.further_limits.items() if "effort" in used}
    if efforts:
        joint = max(efforts, key=lambda name: efforts[name])
        yield f"Of the held and mimic joints, {joint} uses the most of its effort limit: {percent(efforts[joint])}."
    if guarded := [joint for joint, used in design.further_limits.items() if used.keys() - {"effort"}]:
        yield f"The safety controller's gains were checked for {listed(guarded, MOST_ROWS)}."


def _forecasts(design: Design) -> list[str]:
    forecasts, noise = design.forecasts, " to ".join(dict.fromkeys(f"{f(design.noise):.2g}" for f in (min, max)))
    shown = forecasts if len(forecasts) <= MOST_ROWS else [f for f in forecasts if f.wanted]
    compared = any(f.before < math.inf for f in shown)
    rows = [
        (
            f.name + " *" * (not f.determined),
            f.unit,
            "-" if math.isnan(f.value) else f"{f.value:.4g}",
            *[f"±{f.before:.2g}"] * compared,
            f"±{f.after:.2g}",
        )
        for f in shown
    ]
    lines = [
        f"The 95% intervals to expect, if a torque sample's noise is {noise} and the model is right:",
        table(("quantity", "unit", "guess", *["now"] * compared, "after"), rows, "<<>>" + ">" * compared),
    ]
    if len(shown) < len(forecasts):
        lines.append(f"--json has {len(forecasts) - len(shown)} more, with every parameter.")
    if not all(f.determined for f in shown):
        lines.append("* Torque alone cannot determine it. This is only the part of its interval that noise makes.")
    return lines
