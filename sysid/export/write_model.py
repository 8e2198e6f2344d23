"""Writing a fit's arm, or arms drawn from it, with an account of what the files leave out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sysid import progress
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.export.losses import Loss, loss
from sysid.export.original import check_not_description
from sysid.export.render import format_of, render
from sysid.files import PathLike, check_output, write_texts
from sysid.identification.currents import require_torque
from sysid.identification.fit import Fit

SAMPLE_LIMIT = 1000
STATES = 400


@dataclass(frozen=True)
class Export:
    """The errors are those of the identified arm, also where the files hold samples."""

    paths: tuple[Path, ...]
    format: str
    losses: tuple[Loss, ...]
    constraints: Loss  # of the physically possible arm, against the fit's prediction
    total: Loss  # of the file as it is read back, against the fit's prediction
    notices: tuple[str, ...]


def write_model(
    fit: Fit,
    path: PathLike,
    *,
    samples: int | None = None,
    seed: int = 0,
    ignore: Sequence[str] = (),
    inputs: Sequence[PathLike] = (),
) -> Export:
    """Write the identified arm as URDF (.urdf) or MJCF (.xml, .mjcf). None of `inputs` is written over.

    With `samples`, that many arms are drawn from the posterior, and arm.urdf stands for arm_1.urdf, arm_2.urdf and so
    on. All are checked before any is written. A fit of motor currents is refused, unless `ignore` has "current".
    """
    if not isinstance(fit, Fit):
        raise SysidError(
            f"write_model takes a fit, and not a {type(fit).__name__}. Make one with identify or load_fit."
        )
    output, warnings = Path(path), require_torque(fit, ignore)
    form, paths = format_of(output), _paths(output, samples, seed)
    inputs = [*inputs, *fit.robot.source.files]
    for file in paths:
        check_output(file, inputs)
    arm, states = fit.arm, typical_states(fit.robot, STATES)
    best = render(arm, output, states, fit.posterior.activity)
    texts = [] if samples else [best.text]
    for file, robot in zip(paths, fit.sample(samples, seed) if samples else (), strict=False):
        texts.append(render(robot, file, states, fit.posterior.activity).text)
        progress.report("checking the samples", len(texts) / len(paths))
    files = {file: _with_warnings(text, warnings) for file, text in zip(paths, texts, strict=True)}
    for file, text in files.items():
        check_not_description(file, text, fit.robot.source)
    write_texts(files, inputs=inputs)
    predicted = fit.predict(*states).mean
    constraints = loss("keeping every link possible", arm, inverse_dynamics(arm, *states) - predicted, predicted)
    total = loss("the file, read back, against the fit", arm, best.torque - predicted, predicted)
    doubts = (fit.physical.cost.message,) if fit.physical.cost.large else ()
    return Export(paths, form.name, best.losses, constraints, total, (*warnings, *doubts, *best.notices))


def _with_warnings(text: str, warnings: Sequence[str]) -> str:
    """As comments at the top, after any XML declaration. The warnings are our own words, with no double hyphen."""
    start = text.index("?>") + 2 if text.lstrip("\ufeff \t\r\n").startswith("<?xml") else 0
    comments = [f"<!-- robot-sysid WARNING: {warning} -->" for warning in warnings]
    if start:
        return "\n".join([text[:start], *comments]) + text[start:]
    return "\n".join([*comments, text])


def _paths(output: Path, samples: int | None, seed: int) -> tuple[Path, ...]:
    if seed < 0:
        raise SysidError(f"The seed must be 0 or more, and not {seed}.")
    if samples is None:
        return (output,)
    if not 1 <= samples <= SAMPLE_LIMIT:
        raise SysidError(f"The number of samples must be from 1 to {SAMPLE_LIMIT}, and not {samples}.")
    return tuple(output.with_stem(f"{output.stem}_{n:0{len(str(samples))}}") for n in range(1, samples + 1))
