"""The body of the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from sysid import progress
from sysid.consistency.link_values import physical_values
from sysid.estimation.posterior import has_servos
from sysid.identification.fit import Fit
from sysid.report import fit_sheets, position_sheets, validation_sheets
from sysid.report.constant_sheets import constant_key, constant_sheet, model_lines
from sysid.report.friction_plot import plot_friction
from sysid.report.link_sheet import PLANAR_KEY, link_key, link_sheet
from sysid.report.loop_plots import plot_drift, plot_tracking
from sysid.report.markup import Html, folded, note, picture, table, tag
from sysid.report.parameter_plots import plot_comparison, plot_correlations, plot_parameters, plot_truth
from sysid.report.position_plots import plot_positions
from sysid.report.position_summary import method_words
from sysid.report.state_plots import plot_states
from sysid.report.torque_plots import plot_residuals, plot_torque
from sysid.validation.checked import Checked
from sysid.validation.position_check import PositionCheck
from sysid.validation.validate import Validation
from sysid.wording import listed

_SOURCES = (
    "A value's source is data where the logs and what was given determine it, and prior where it is not "
    "identifiable from them, and rests on the nominal values."
)


@dataclass(frozen=True)
class Sections:
    fit: Fit
    checks: Sequence[Checked]
    validation: Validation | None
    motions: Sequence[PositionCheck] = ()  # in place of `checks`, for a fit to motion

    def by_title(self) -> dict[str, list[Html]]:
        """Those that there is something to say in."""
        writers = {
            "Links": self._links,
            "Joints": self._servos_and_joints if self.fit.posterior.motion else self._joints,
            "Motion": self._motion,
            "Parameters": self._parameters,
            "Torque": self._torque,
            "Friction": self._friction,
            "States": self._states,
            "Correlations": self._correlations,
            "Model comparison": self._comparison,
            "Simulation": self._replay,
            "Truth": self._truth,
            "Closed loop": self._closed_loop,
        }
        sections = {}
        for count, (title, writer) in enumerate(writers.items()):
            progress.report("drawing the report", count / len(writers))
            sections[title] = list(writer())
        progress.report("drawing the report", 1)
        return {title: parts for title, parts in sections.items() if parts}

    def _picture(self, figure: Figure, caption: str) -> Html:
        """The plots of a very large arm are coarser, which keeps the page small."""
        return picture(figure, caption, 130 if self.fit.robot.size <= 16 else 90)

    def _whole(self) -> str:
        return f"over the whole of {listed((Path(checked.name).name for checked in self.checks), 3)}"

    def _links(self) -> Iterator[Html]:
        fit = self.fit
        values = fit_sheets.parameter_sheet(fit, physical_values(fit.robot))
        if fit.robot.lengths:
            yield table(values)
            yield note(PLANAR_KEY)
        else:
            yield table(link_sheet(fit))
            yield note(link_key(fit))
            yield folded("Every mass, centre of mass and inertia", values)
        yield note(f"{_SOURCES} {fit.physical.cost.message}")

    def _joints(self) -> Iterator[Html]:
        if self.validation and self.validation.logs:
            yield table(validation_sheets.score_sheet(self.validation))
            yield note("On the logs of this validation. The expected error is the fit's own held-out one.")
            yield folded(
                "Logs", validation_sheets.scored_log_sheet(self.validation), shut=len(self.validation.logs) < 2
            )
        yield table(fit_sheets.joint_sheet(self.fit))
        yield note(
            "On the logs that were fitted. An error is ‖measured − predicted‖/‖measured‖ after low-pass filtering, "
            "without rest. The held-out one is on blocks of time that were left out of the fit in turn. ± spans 95%."
        )
        if self.fit.posterior.torque_constants:
            yield table(constant_sheet(self.fit))
            yield note(constant_key(self.fit))
            yield tag("pre", *(part for line in model_lines(self.fit).splitlines() for part in (line, Html("\n"))))
        yield table(fit_sheets.friction_sheet(self.fit))
        yield note(fit_sheets.FRICTION_KEY)

    def _servos_and_joints(self) -> Iterator[Html]:
        fit, motion = self.fit, self.fit.posterior.motion
        assert motion
        if self.validation and (scores := self.validation.motions):
            yield table(position_sheets.scored_joint_sheet(fit, scores))
            yield note("On the logs of this validation. The expected error is the fit's own held-out one.")
            yield folded("Logs", position_sheets.simulated_log_sheet(fit.robot, scores), shut=len(scores) < 2)
        yield table(position_sheets.error_sheet(fit, motion))
        yield note(
            "On the logs that were fitted. An error is the mean of |measured − simulated| position, with contacts left "
            "out. The held-out one is on blocks of time that were left out of the fit in turn."
        )
        if has_servos(fit.posterior):
            yield table(position_sheets.servo_sheet(fit))
            yield note(position_sheets.servo_key(self.fit))

    def _motion(self) -> Iterator[Html]:
        if self.motions:
            worst = max(self.motions, key=lambda check: check.score.errors[-1])
            count = max(len(self.motions), len(self.validation.motions) if self.validation else 0)
            words = [*method_words(self.fit.robot, [worst.score]), "The left shows the part with the most motion."]
            if count > 1:
                words.append(f"This log has the largest error of the {count} that were scored for this page.")
            yield self._picture(plot_positions(worst), " ".join(words))

    def _parameters(self) -> Iterator[Html]:
        fit = self.fit
        yield self._picture(
            plot_parameters(fit),
            "Each estimate with its 95% interval. On a good log, most are shorter than their dot.",
        )
        yield folded("Base parameters", fit_sheets.parameter_sheet(fit, fit_sheets.base_names(fit)))
        yield folded("Drive terms", fit_sheets.parameter_sheet(fit, fit_sheets.drive_names(fit)))
        yield note("Base parameters are the combinations of link values that torque depends on.")

    def _torque(self) -> Iterator[Html]:
        if self.checks:
            worst = max(self.checks, key=lambda checked: checked.score.errors[-1])
            count = max(len(self.checks), len(self.validation.logs) if self.validation else 0)
            which = f" This log has the largest error of the {count} that were scored for this page." * (count > 1)
            caption = (
                "The samples are as they were logged, and 95% of them should lie in the wider band. Of a long log, "
                "this is the part with the most motion."
            )
            yield self._picture(plot_torque(worst), caption + which)
            yield self._picture(
                plot_residuals(worst),
                "A sound fit leaves noise. A pattern that repeats with the motion, or a peak in the residual's "
                "spectrum, is an effect that the model lacks. A rise above the cutoff is encoder noise.",
            )

    def _friction(self) -> Iterator[Html]:
        if self.checks:
            caption = (
                f"The measured torque less the fit's other terms, {self._whole()}. The medians should follow the curve."
            )
            yield self._picture(plot_friction(*self.checks), caption)

    def _states(self) -> Iterator[Html]:
        if self.checks:
            caption = f"Where the arm has been, {self._whole()}. Those samples say nothing of the fit elsewhere."
            yield self._picture(plot_states(*self.checks), caption)

    def _correlations(self) -> Iterator[Html]:
        caption = "A strongly correlated pair is identified only in combination. A richer motion separates it."
        yield self._picture(plot_correlations(self.fit), caption)

    def _comparison(self) -> Iterator[Html]:
        caption = f"{fit_sheets.COMPARISON_KEY} --with and --without fix a choice."
        yield self._picture(plot_comparison(self.fit), caption)
        yield folded("As a table", fit_sheets.comparison_sheet(self.fit), shut=True)

    def _replay(self) -> Iterator[Html]:
        if self.validation and self.validation.replay:
            caption = "The logged torque drives a simulated arm from logged states, with no feedback."
            yield self._picture(plot_drift(self.fit.robot, self.validation.replay), caption)

    def _truth(self) -> Iterator[Html]:
        if self.validation and (recovery := self.validation.recovery):
            caption = "One 95% interval in twenty should miss. The scale is linear within ±1%, and logarithmic beyond."
            yield self._picture(plot_truth({self.fit: recovery}), caption)
            yield folded("Every parameter", validation_sheets.truth_sheet(recovery, recovery.parameters))

    def _closed_loop(self) -> Iterator[Html]:
        if self.validation and (tracking := self.validation.tracking):
            caption = "Generated controllers on the true arm in PyBullet, with encoder noise and a tick of delay."
            if has_servos(self.fit.posterior):
                caption = "The true servos in PyBullet, sent the reference itself or the commands of an inverse model."
            yield self._picture(plot_tracking(self.fit.robot, tracking), caption)
            yield table(validation_sheets.tracking_sheet(self.fit.robot, tracking))
            yield folded("Effort", validation_sheets.effort_sheet(self.fit.robot, tracking), shut=True)
