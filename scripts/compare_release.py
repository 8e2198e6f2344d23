"""Record the package's results on fixed logs, and compare two such records.

python scripts/compare_release.py record FILE.json [CASE ...]
python scripts/compare_release.py compare BEFORE.json AFTER.json [CASE ...]

It uses only the public interface, so any version's Python can run it. Real logs are read from the folder that
SYSID_DATA names, and are left out where it is absent. Times are CPU seconds; a first run also pays for deriving.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from known_arms import EVERY_TERM, MODELS, from_urdf, make_log, probes, three_joint, two_link

import sysid

DATA = Path(os.environ.get("SYSID_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
MASSES = {"m1": 1.9, "m2": 1.25}


def numbers_of(estimates):
    """By name: value, standard deviation, the ends of the 95% interval, and source."""
    return {name: [*map(float, (e.value, e.std, *e.interval())), e.source] for name, e in estimates.items()}


def results_of(fit):
    prediction = fit.predict(*probes(len(fit.robot.joint_names)))
    return {
        "parameters": numbers_of(fit.parameters),
        "mean": prediction.mean.tolist(),
        "std": prediction.std.tolist(),
        "band": np.array(prediction.interval()).tolist(),
        "noisy_band": np.array(prediction.interval(noise=True)).tolist(),
        "held_out": list(fit.scores.held_out),
        "inadequacy": list(map(float, fit.inadequacy)),
        "lags": [log.lag for log in fit.logs],
        "cutoffs": [log.cutoff for log in fit.logs],
        "findings": sorted(finding.kind for finding in fit.findings),
    }


# A case prepares its inputs, and returns the work to be timed.


def fitting(robot, logs, **options):
    return lambda: results_of(sysid.identify(robot, logs, **options))


def simulated(robot="two-link", options=None, seeds=(0,), **log):
    return fitting(sysid.load_robot(robot), [make_log(seed=seed, **log) for seed in seeds], **options or {})


def six_joint():
    drives = {"viscous": 0.1, "coulomb": 0.1}
    return simulated("six-joint", rigid=from_urdf(MODELS / "six-joint.urdf"), joints=6, seconds=20, drives=drives)


def update():
    robot = sysid.load_robot("two-link")
    return fitting(robot, make_log(seed=1), prior=sysid.identify(robot, make_log()))


def payload():
    fit = sysid.identify(sysid.load_robot("two-link"), make_log())
    log = make_log(partial(two_link, payload=0.4), seed=1, seconds=6)

    def weigh():
        load = sysid.identify_payload(fit, log)
        estimates = {"mass": load.mass, **load.inertia}
        for axis, centre, moment in zip("xyz", load.centre, load.moment, strict=True):
            estimates |= {f"centre_{axis}": centre, f"moment_{axis}": moment}
        return {"parameters": numbers_of(estimates), "findings": sorted(finding.kind for finding in load.findings)}

    return weigh


def real(rig, model, *logs):
    """`model` is a built-in name, a URDF in the rig's folder, or a model file in scripts/rigs."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in (*(DATA / rig).glob("*.urdf"), *Path(__file__).with_name("rigs").glob(model)):
            shutil.copy(file, scratch)
        robot = sysid.load_robot(Path(scratch, model) if Path(model).suffix else model)
    return fitting(robot, [sysid.read_log(DATA / rig / log, robot) for log in logs])


SIMULATED = {
    "clean": simulated,
    "coloured": partial(simulated, memory=0.9),
    "spikes": partial(simulated, spikes=12),
    "lag": partial(simulated, lag=0.012),
    "ripple": partial(simulated, ripple=0.3),
    "every-term": partial(simulated, drives=EVERY_TERM, seconds=30, noise=0.02),
    "known": partial(simulated, options={"known": {"m1": (1.8, 2.0), "m2": 1.25}}),
    "ls": partial(simulated, options={"method": "ls", "known": MASSES}),
    "ridge": partial(simulated, options={"method": "ridge", "known": MASSES}),
    "pooled": partial(simulated, seeds=(0, 1, 2)),
    "update": update,
    "payload": payload,
    "three-joint": partial(simulated, "three-joint", rigid=three_joint, joints=3),
    "six-joint": six_joint,
}
RIGS = {
    "pendulum": ("pendulum", "ddp.csv"),
    "double-pendulum": ("double_pendulum.urdf", *(f"measured/trajectory_0{k}.csv" for k in (1, 2, 3))),
    "tx40": ("tx40.toml", "."),
    "panda": ("panda.toml", "."),
    "lwr4": ("kuka_lwr4.urdf", "measurements_1.npz"),
    "tiago": ("tiago.toml", "."),
}
CASES = SIMULATED | {rig: partial(real, rig, *files) for rig, files in RIGS.items()}


def record(case):
    work = CASES[case]()
    start = time.process_time()
    return work() | {"seconds": time.process_time() - start}


def largest(before, after, scale):
    """The largest |after − before| / |scale|. It is infinite where a number appeared or vanished."""
    before, after = np.asarray(before, float), np.asarray(after, float)
    if before.shape != after.shape:
        return np.inf
    same = (before == after) | (np.isnan(before) & np.isnan(after))
    with np.errstate(all="ignore"):
        change = np.abs(after - before) / np.abs(scale)
    return float(np.where(same, 0, np.where(np.isnan(change), np.inf, change)).max(initial=0))


def changes(before, after):
    """The largest changes between two records of a case. Those named `/sd` are in standard deviations."""
    names = [name for name in before["parameters"] if name in after["parameters"]]
    old, new = (np.array([each["parameters"][name][:4] for name in names]).T for each in (before, after))
    size = np.fmax(np.abs(old[0]), np.where(np.isfinite(old[1]), old[1], 0)) + 1e-12  # a value may be zero
    spread = np.fmax(old[1], 1e-6 * size)  # a given value has no spread
    found = {
        "value": largest(old[0], new[0], size),
        "value/sd": largest(old[0], new[0], spread),
        "std": largest(old[1], new[1], spread),
        "ends/sd": largest(old[2:], new[2:], spread),
    }
    if "mean" in before:
        torque = np.sqrt(np.mean(np.square(before["mean"]), axis=0))
        widths = [[np.diff(each[band], axis=0) for band in ("band", "noisy_band")] for each in (before, after)]
        bands = [[each["band"], each["noisy_band"]] for each in (before, after)]
        found |= {
            "torque": largest(before["mean"], after["mean"], torque),
            "torque/sd": largest(before["mean"], after["mean"], before["std"]),
            "band": largest(*widths, widths[0]),
            "band/sd": largest(*bands, before["std"]),
            "held-out": largest(before["held_out"], after["held_out"], before["held_out"]),
        }
    return found


def differences(before, after):
    """What changed in kind: terms, sources and findings."""
    old, new = before["parameters"], after["parameters"]
    found = [f"-{name}" for name in old if name not in new] + [f"+{name}" for name in new if name not in old]
    found += [
        f"{name} {old[name][4]} -> {new[name][4]}" for name in old if name in new and old[name][4] != new[name][4]
    ]
    if before["findings"] != after["findings"]:
        found.append(f"findings {before['findings']} -> {after['findings']}")
    return found


def compare(before, after, cases):
    columns = ("value", "value/sd", "std", "ends/sd", "torque", "torque/sd", "band", "band/sd", "held-out")
    print(f"{'case':16}" + "".join(f"{column:>10}" for column in columns) + "   CPU seconds")
    for case in cases:
        old, new = before[case], after[case]
        found = changes(old, new)
        cells = "".join(f"{found[column]:10.2g}" if column in found else " " * 10 for column in columns)
        print(f"{case:16}{cells}   {old['seconds']:.2f} -> {new['seconds']:.2f}")
        notes = differences(old, new)
        for key in ("lags", "cutoffs", "inadequacy"):
            if largest(old.get(key, 0), new.get(key, 0), 1) > 1e-6:
                notes.append(f"{key} {np.round(old[key], 6)} -> {np.round(new[key], 6)}")
        for note in notes:
            print(f"    {note}")
    totals = [sum(each[case]["seconds"] for case in cases) for each in (before, after)]
    print(f"{len(cases)} cases: {totals[0]:.1f} -> {totals[1]:.1f} s. Changes are relative, or in standard deviations.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    actions = parser.add_subparsers(dest="action", required=True)
    for action, files in ("record", 1), ("compare", 2):
        command = actions.add_parser(action)
        command.add_argument("files", nargs=files, type=Path, metavar="FILE")
        command.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(CASES)} (default: all)")
    arguments = parser.parse_args()
    if strangers := set(arguments.cases) - set(CASES):
        parser.error(f"unknown case {min(strangers)!r}; choose from {', '.join(CASES)}")
    cases = arguments.cases or list(CASES)

    if arguments.action == "compare":
        before, after = (json.loads(file.read_text()) for file in arguments.files)
        compare(before, after, [case for case in cases if case in before and case in after])
        return
    record("clean")  # so that no case pays for the imports
    results = {}
    for case in cases:
        if case in RIGS and not (DATA / case).is_dir():
            print(f"{case}: left out, since {DATA / case} is absent")
            continue
        results[case] = record(case)
        print(f"{case}: {results[case]['seconds']:.2f} s", flush=True)
    arguments.files[0].write_text(json.dumps(results))


if __name__ == "__main__":
    main()
