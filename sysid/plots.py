"""Every plot of the report. Each returns a `matplotlib.figure.Figure`, and none opens a window."""

from sysid.report.contact_plot import plot_contacts
from sysid.report.friction_plot import plot_friction
from sysid.report.loop_plots import plot_drift, plot_tracking
from sysid.report.parameter_plots import plot_comparison, plot_correlations, plot_parameters, plot_truth
from sysid.report.position_plots import plot_positions
from sysid.report.state_plots import plot_states
from sysid.report.torque_plots import plot_residuals, plot_torque

__all__ = [
    "plot_comparison",
    "plot_contacts",
    "plot_correlations",
    "plot_drift",
    "plot_friction",
    "plot_parameters",
    "plot_positions",
    "plot_residuals",
    "plot_states",
    "plot_torque",
    "plot_tracking",
    "plot_truth",
]
