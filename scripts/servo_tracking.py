"""How much better servos track with the generated inverse model than when they are sent the reference, in PyBullet.

    python scripts/servo_tracking.py [SEEDS]

Each arm is identified from 30 s of designed commands, with no known value, and then follows 10 s of a new motion.
"""

import sys

import numpy as np

import sysid
from sysid.validation.servo_tracking import track_servos


def main(seeds: int) -> None:
    robot = sysid.load_robot("servo-arm")
    commands = sysid.design_commands(robot, duration=30)
    print("scenario          seed   RMS error in mrad: reference   inverse model   times better   at the worst joint")
    for scenario in ("servo-arm", "servo-arm-messy"):
        for seed in range(seeds):
            run = sysid.simulate(scenario, motion=commands, seed=seed)
            tracking = track_servos(sysid.identify(robot, run.log), run.truth, seconds=10)
            plain, inverse = tracking.trials["reference"], tracking.trials["identified"]
            least = np.min(plain.error_rms / inverse.error_rms)
            errors = f"{1e3 * plain.overall:30.1f} {1e3 * inverse.overall:15.1f}"
            print(f"{scenario:17} {seed:4} {errors} {tracking.improvement:14.1f} {least:20.1f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
