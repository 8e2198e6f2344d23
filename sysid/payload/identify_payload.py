"""Identify a tool or load, from an arm's fit and a log of the arm with the load."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sysid.diagnostics.raw import screen_raw
from sysid.diagnostics.stopping import checked_kinds
from sysid.errors import Finding, SysidError
from sysid.estimation.constants.doubt import scale_std
from sysid.files import PathLike
from sysid.identification.currents import ignored_words, passed_over, require_torque
from sysid.identification.fit import Fit, as_fit
from sysid.identification.identify import identify
from sysid.identification.planar_lengths import planar_lengths
from sysid.logs.log import Log
from sysid.logs.read import as_log
from sysid.notices import Notice
from sysid.payload.load_estimates import CLEAR, INERTIAS, Payload, payload_of
from sysid.payload.load_model import LoadPosterior, load_model_of
from sysid.payload.pose_likelihood import still_likelihood
from sysid.payload.poses import Poses, poses_of
from sysid.robot.inertial import Inertial
from sysid.robot.mount import mount_of
from sysid.wording import counted, listed

_MOTION = 1.0  # s: with less than this between the poses, they alone are used
_POSES = 3  # with fewer, they are only the waits before and after a motion, when brakes may bear the load
_SCANT = {"still", "gaps", "excitation"}  # findings that fault the moves, and not the poses between them
_DOUBT, _MISMATCH = 2.5, 5.0  # standard deviations of χ² at which the intervals widen, and at which it is a finding
_GROSS = 4.0  # χ² over what it should be: real arms reach less without a fault


def identify_payload(
    fit: Fit | PathLike,
    log: Log | PathLike,
    *,
    link: str | None = None,
    ignore: Iterable[str] | None = None,
    columns: Mapping[str, Any] | None = None,
) -> Payload:
    """What the arm carries in `log` beyond what it did in `fit`. The log may hold motion, still poses or both.

    The load is on `link`, and its values are in that link's frame. By default that is the last link that moves, short
    of a gripper's fingers. The intervals include the fit's uncertainty, and friction and offsets may have changed.
    `ignore` is as for `identify`, and adds to the fit's own. A log that is given by its path is read with `columns`.
    """
    fit = as_fit(fit, "identify_payload")
    log = as_log(log, fit.robot, columns, "identify_payload")
    _check_joints(fit, log)
    ignore = (*fit.settings.ignore, *checked_kinds(ignore))
    warnings = require_torque(fit, ignore, [log])
    mount, poses = mount_of(fit.robot, link), poses_of(fit.robot, log)
    moving, own = _motion(fit, log, poses, ignore)
    still = len(poses) if moving is None or len(poses) >= _POSES else 0
    if moving:
        activity = moving.posterior.activity
    else:
        activity = fit.posterior.activity._replace(torque=np.sqrt(np.mean(poses.tau**2, axis=0)))

    lengths = planar_lengths(fit, mount)
    guessed = lengths.guessed if lengths else ()
    model = load_model_of(fit.posterior, mount, lengths, moving.posterior if moving else None, activity)
    likelihoods = []
    if moving:  # the arm stands as it did when it was fitted
        change = fit.posterior.model.dynamics.alignment - moving.posterior.model.dynamics.alignment
        likelihoods.append(moving.posterior.likelihood.realigned(change).widened())
    if still:
        likelihoods.append(still_likelihood(fit.posterior, poses, model, likelihoods))
    load = model.solve(likelihoods)
    excess, surprise = _disagreement(load)

    dof = min(fit.posterior.dof, moving.posterior.dof if moving else np.inf)
    load = load.widened(excess).with_scale_doubt(scale_std(fit.posterior))
    payload = payload_of(mount.link, load, dof, "prior" if guessed else "data")
    faults = list(_findings(log.name, payload, excess, surprise))
    if not faults:  # the load itself explains a torque that is far above the description's
        own = [finding for finding in own if finding.kind != "current" or finding.joints]
    said = {finding.joints for finding in own if finding.kind == "length"}
    own += [finding for finding in fit.findings if finding.kind == "length" and finding.joints not in said]
    if kinds := passed_over(ignore, own, ()):
        warnings += (Notice("ignored", f"{log.name}: {ignored_words(kinds)}"),)
    return replace(
        payload,
        findings=(*own, *faults),
        notices=(*_used(log, moving, still), *_left_open(fit, payload, moving is not None, guessed), *warnings),
    )


def _check_joints(fit: Fit, log: Log) -> None:
    if log.q.shape[1] != fit.robot.size:
        raise SysidError(
            f"{log.name}: it has {log.q.shape[1]} joints, but the fit has {fit.robot.size} "
            f"({', '.join(fit.robot.joint_names)}). Read it with read_log(path, fit.robot)."
        )


def _motion(fit: Fit, log: Log, poses: Poses, ignore: tuple[str, ...]) -> tuple[Fit | None, list[Finding]]:
    """The log's own fit, which finds its lag, outliers and noise, and its findings. No fit if it has only poses."""
    if len(poses) and poses.moving < _MOTION:
        return None, list(screen_raw(fit.robot, log, ignore)) if len(poses) > 1 else []
    try:
        moving = identify(fit.robot, log, terms=fit.settings.terms, cutoff=fit.settings.cutoff, ignore=ignore)
    except SysidError as error:
        if len(poses) >= _POSES and {finding.kind for finding in error.findings} <= _SCANT:
            return None, []
        raise
    return moving, [finding for finding in moving.findings if finding.kind not in ("excitation", "mass", "known")]


def _disagreement(load: LoadPosterior) -> tuple[float, float]:
    """How many times the variance must be widened, and χ² as a normal deviate, by Wilson and Hilferty's cube root."""
    freedom = max(load.dof, 1.0)
    ratio, variance = load.chi2 / freedom, 2 / (9 * freedom)
    surprise = float((np.cbrt(ratio) - 1 + variance) / np.sqrt(variance))
    return ratio if surprise > _DOUBT else 1.0, surprise


def _findings(name: str, payload: Payload, excess: float, surprise: float) -> Iterator[Finding]:
    mass, (low, high) = payload.mass, payload.mass.interval()
    if excess > _GROSS and surprise > _MISMATCH:
        message = (
            f"{name}: no load on {payload.link} explains how it differs from the fit, so the intervals were widened "
            f"{excess**0.5:.1f} times and may still be wrong. Check that the load is rigid and on that link (--link), "
            "that nothing touched the arm, and that the fit is of this arm, with the same units and torque signal."
        )
        yield Finding("mismatch", (), message)
    elif high < 0:
        message = (
            f"{name}: the mass is negative: the arm carries {mass.cells()[0].lstrip('-')} kg less than when it was "
            "fitted, as if a tool was taken off. The centre is that of what is gone."
        )
        yield Finding("lighter", (), message)
    elif low <= 0 and mass.source != "undetermined":
        message = (
            f"{name}: the mass cannot be told from zero: it is within {mass.cells()[1]} kg. If there is a load, record "
            "more poses or a longer motion, and check that the logged torque does not have the load taken out."
        )
        yield Finding("no-load", (), message)


def _used(log: Log, moving: Fit | None, poses: int) -> Iterator[str]:
    yield from moving.logs[0].notices if moving else log.notices
    parts = [f"{moving.logs[0].seconds:.1f} s of motion"] if moving else []
    if poses:
        parts.append(counted(poses, "still pose"))
    yield Notice("weighed", f"Weighed from {listed(parts)}.")


def _left_open(fit: Fit, payload: Payload, moved: bool, guessed: tuple[str, ...]) -> Iterator[str]:
    mass, inertia = payload.mass, payload.inertia
    if guessed:
        yield Notice(
            "guessed-lengths",
            f"The fit did not find {listed(guessed)}, so the load rests on nominal values. Refit with --known.",
        )
    if fit.robot.lengths is not None:
        yield Notice("planar-load", "A planar model takes the load to lie on its link's x axis.")
    elif fit.robot.size > 1:
        yield Notice(
            "lengths-on-trust",
            "The mass assumes the nominal link lengths: logs show only a large error in those.",
        )
    if mass.source == "undetermined":
        yield Notice(
            "mass-undetermined",
            "The mass is undetermined: this log cannot tell a heavy load near by from a light one far out.",
        )
    elif abs(mass.value) <= CLEAR * mass.std:
        yield Notice("no-centre", "The mass is too near zero to have a centre, or an inertia about it.")
    if not moved:
        yield Notice(
            "inertia-undetermined",
            "The inertia is undetermined: poses show only weight. Record a motion from `sysid excite --payload`.",
        )
    elif all(estimate.source != "undetermined" for estimate in inertia.values()):
        matrix = np.zeros((3, 3))
        for name, (i, k) in INERTIAS.items():
            matrix[i, k] = matrix[k, i] = inertia[name].value * np.sign(mass.value)
        if not Inertial.about_centre(abs(mass.value), np.zeros(3), matrix).possible:
            yield Notice(
                "inconsistent-inertia",
                "This inertia is not physically consistent, so do not use it. A faster motion would identify it.",
            )
