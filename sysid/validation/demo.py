"""The whole way on the two-link arm: design a motion, record it, identify, write a controller, and check them."""

from dataclasses import dataclass
from pathlib import Path

from sysid.consistency.link_values import physical_values
from sysid.control.write import write_controller
from sysid.errors import SysidError
from sysid.estimation.records import METHODS
from sysid.excitation.design import design_motion
from sysid.files import check_output
from sysid.identification.fit import Fit
from sysid.identification.identify import identify
from sysid.logs.read import read_log
from sysid.simulation.as_logged import write_log
from sysid.simulation.engine import load_pybullet
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario
from sysid.simulation.truth import save_truth
from sysid.validation.recovery import Recovery, recovery_of
from sysid.validation.validate import Validation, validate

FILES = ("run.csv", "run.truth.json", "other.csv", "fit.json", "arm.py")


@dataclass(frozen=True, eq=False)
class Demo:
    unweighed: Fit  # with nothing known
    validation: Validation  # of the first of `weighed`, and of its controller's file
    weighed: dict[Fit, Recovery]  # by each method, with the links' masses given as a scale would give them
    files: tuple[Path, ...]


def demonstrate(folder: Path) -> Demo:
    """Each step reads the file that the one before it wrote into `folder`."""
    if folder.exists() and not folder.is_dir():
        raise SysidError(f"{folder}: this is a file. Name a folder for the demo's files.")
    files = log_file, truth_file, other_file, fit_file, controller = tuple(folder / name for name in FILES)
    for path in files:
        check_output(path)
    load_pybullet("The demo")  # before any work
    scenario = load_scenario("two-link")
    robot = scenario.description
    run = simulate(scenario, motion=design_motion(robot, duration=scenario.duration, rate=scenario.rate).motion)
    write_log(log_file, run.log, robot)
    save_truth(run.truth, truth_file)
    write_log(other_file, simulate(scenario, seed=scenario.seed + 1).log, robot)

    log = read_log(log_file, robot)
    masses = {name: physical_values(run.truth.robot)[name] for name in ("m1", "m2")}
    fits = [identify(robot, log, method=method, known=masses) for method in METHODS]
    fit = fits[0]
    fit.save(fit_file)
    write_controller(fit, controller, inputs=[fit_file])
    validation = validate(fit, [read_log(other_file, robot)], truth=run.truth, controller=controller)
    return Demo(identify(robot, log), validation, {each: recovery_of(each, run.truth) for each in fits}, files)
