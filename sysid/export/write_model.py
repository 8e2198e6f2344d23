"""Writing a fit's arm, or arms drawn from it, with an account of what the files leave out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sysid import progress
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.export.exported_arms import ExportedArms
from sysid.export.losses import Loss, loss, reduced
from sysid.export.original import check_not_description
from sysid.export.placement import placement_notices
from sysid.export.render import TABLE, Rendering, format_of, render
from sysid.export.sample_table import Range, sample_table
from sysid.export.servo_refit import MotionLoss
from sysid.files import PathLike, check_ours, check_output, write_texts
from sysid.identification.currents import require_torque
from sysid.identification.fit import Fit, as_fit, file_of
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.tables import percent

SAMPLE_LIMIT = 1000  # files
TABLE_ROWS, TABLE_LIMIT = 1000, 10_000
_LARGE_LOSS = 0.25  # of a joint's torque: as much as a poor fit leaves


@dataclass(frozen=True)
class Export:
    """The errors are those of the identified arm, also where the files hold samples."""

    paths: tuple[Path, ...]
    format: str
    losses: tuple[Loss, ...]
    constraints: Loss  # of the physically possible arm, against the fit's prediction
    total: Loss  # of the file as it is read back, against the fit's prediction
    notices: tuple[str, ...]
    folded: tuple[str, ...] = ()  # the terms for whose lack the servos were refitted
    motion: tuple[MotionLoss, ...] = ()  # with servos: each joint's error of position, which is then what counts
    ranges: tuple[Range, ...] = ()  # of the samples in a table


def write_model(
    fit: Fit | PathLike,
    path: PathLike,
    *,
    samples: int | None = None,
    seed: int = 0,
    randomise: bool = False,
    ignore: Sequence[str] = (),
    inputs: Sequence[PathLike] = (),
) -> Export:
    """Write the identified arm as URDF (.urdf) or MJCF (.xml, .mjcf). None of `inputs` is written over.

    With `samples`, that many arms are drawn from the posterior, and arm.urdf stands for arm_1.urdf, arm_2.urdf and so
    on. With `randomise` they scatter far enough to enclose the real arm. arms.csv is a table of such arms, and their
    ranges go into arms_ranges.csv. All is checked before anything is written. A fit of motor currents is refused,
    unless `ignore` has "current".
    """
    inputs = [*inputs, *file_of(fit)]
    fit = as_fit(fit, "write_model")
    output, warnings = Path(path), require_torque(fit, ignore)
    form = format_of(output)
    _check_sampling(samples, seed, randomise, is_table=form is TABLE)
    paths = _paths(output, samples, is_table=form is TABLE)
    inputs = [*inputs, *fit.robot.source.files]
    for file in paths:
        check_output(file, inputs)

    arms = ExportedArms(fit, form.holds)
    ranges: tuple[Range, ...] = ()
    if form is TABLE:
        best, files, ranges = _tables(arms, paths, samples or TABLE_ROWS, seed)
    else:
        drawn = (arms.for_training if randomise else arms.of_posterior)(samples, seed) if samples else []
        best, files = _models(arms, paths, drawn, warnings)
    for file, text in files.items():
        check_not_description(file, text, fit.robot.source)
    write_texts(files, inputs=inputs)

    arm, refit, predicted = fit.arm, arms.refit, fit.predict(*arms.states).mean
    strain = inverse_dynamics(arm, *arms.states) - predicted
    doubts = [Notice("misfit", fit.physical.cost.message)] if fit.physical.cost.large else []
    total = loss("the file, read back, against the fit", arm, best.torque - predicted, predicted)
    if total.error > _LARGE_LOSS and best.losses and not refit:
        largest = max(best.losses, key=lambda own: own.error)
        words = f"The file's torque is {percent(total.error)} off the fit's at {total.joint}"
        doubts += [Notice("large-loss", f"{words}, mostly for lack of {largest.what}.")]
    return Export(
        paths=paths,
        format=form.name,
        losses=best.losses,
        constraints=loss("keeping every link physically consistent", arm, strain, predicted),
        total=total,
        notices=(*warnings, *doubts, *(refit.notices if refit else ()), *best.notices),
        folded=refit.folded if refit else (),
        motion=refit.losses if refit else (),
        ranges=ranges,
    )


def _models(
    arms: ExportedArms, paths: Sequence[Path], drawn: Sequence[Robot], warnings: Sequence[str]
) -> tuple[Rendering, dict[Path, str]]:
    """The identified arm's rendering, and the files of the `drawn` arms, or else its own."""
    fit = arms.fit
    files: dict[Path, str] = {}
    best = render(arms.identified, paths[0], arms.states, fit.posterior.activity, fit.robot)
    for count, file in enumerate(paths):
        own = render(drawn[count], file, arms.states, fit.posterior.activity, fit.robot) if drawn else best
        files |= {file: _with_warnings(own.text, warnings), **own.companions}
        progress.report("checking the samples", (count + 1) / len(paths))
    return best, files


def _tables(
    arms: ExportedArms, paths: Sequence[Path], rows: int, seed: int
) -> tuple[Rendering, dict[Path, str], tuple[Range, ...]]:
    """A table that is there already may be a log, so only one of ours is written over."""
    fit = arms.fit
    check_ours(paths[0], "_com_x,", "a table of samples")
    check_ours(paths[1], "parameter,unit,value,low,high", "a table of ranges")
    held, losses = reduced(arms.identified, TABLE.holds, arms.states, fit.posterior.activity)
    table = sample_table(held, arms.for_training(max(rows, TABLE_ROWS), seed))  # a few rows give no range
    table = table._replace(samples=table.samples[:rows])
    notices = []
    if placement_notices(held, fit.robot):
        notices.append(
            Notice("as-built", "The table has no tilt and no joint zeros. Apply it to the exported model, which has.")
        )
    best = Rendering("", {}, inverse_dynamics(held, *arms.states), tuple(losses), tuple(notices))
    return best, {paths[0]: table.samples_text(), paths[1]: table.ranges_text()}, table.ranges


def _with_warnings(text: str, warnings: Sequence[str]) -> str:
    """As comments at the top, after any XML declaration. The warnings are our own words, with no double hyphen."""
    start = text.index("?>") + 2 if text.lstrip("\ufeff \t\r\n").startswith("<?xml") else 0
    comments = [f"<!-- robot-sysid WARNING: {warning} -->" for warning in warnings]
    if start:
        return "\n".join([text[:start], *comments]) + text[start:]
    return "\n".join([*comments, text])


def _check_sampling(samples: int | None, seed: int, randomise: bool, *, is_table: bool) -> None:
    if seed < 0:
        raise SysidError(f"The seed must be 0 or more, and not {seed}.")
    limit = TABLE_LIMIT if is_table else SAMPLE_LIMIT
    if samples is not None and not 1 <= samples <= limit:
        raise SysidError(f"The number of samples must be from 1 to {limit}, and not {samples}.")
    if randomise and samples is None and not is_table:
        raise SysidError(
            "Randomising needs a number of arms. Add --samples N, or name a .csv file for a table of them."
        )


def _paths(output: Path, samples: int | None, *, is_table: bool) -> tuple[Path, ...]:
    if is_table:
        return output, output.with_stem(f"{output.stem}_ranges")
    if samples is None:
        return (output,)
    return tuple(output.with_stem(f"{output.stem}_{n:0{len(str(samples))}}") for n in range(1, samples + 1))
