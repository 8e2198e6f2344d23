"""Servo arms that MuJoCo steps, as truths that share no code with the estimator."""

import mujoco
import numpy as np

import sysid

COUNT = 2 * np.pi / 4096  # rad: a 12-bit encoder's step

_LINK = """<body name="link{k}" pos="0 0 {drop}"><joint name="joint{k}" axis="0 1 0"/>
<inertial pos="0 0 -0.12" mass="{mass}" diaginertia="5e-4 5e-4 1e-4"/>"""


def mjcf(masses):
    """Links of 0.15 m that hang from each other."""
    links = "".join(_LINK.format(k=k, drop=-0.15 * (k > 1), mass=mass) for k, mass in enumerate(masses, 1))
    return f"<mujoco model='rig'><worldbody>{links}{'</body>' * len(masses)}</worldbody></mujoco>"


def described(folder, masses, **options):
    path = folder / "rig.xml"
    path.write_text(mjcf(masses))
    return sysid.load_robot(path, **options)


def sines(t, joints, seed=0):
    rng = np.random.default_rng(seed)
    parts = ((0.7, 1.1), (0.15, 4.5), (0.05, 14))
    return sum(size * np.sin(np.outer(t, speed * rng.uniform(0.7, 1.3, joints))) for size, speed in parts)


def steps(t, joints, seed=0, size=1.4):
    rng = np.random.default_rng(seed)
    levels = rng.uniform(-size, size, (int(t[-1]) + 1, joints))
    return levels[t.astype(int)]


def follow(
    masses,
    t,
    command,
    *,
    kp=10.0,
    kd=0.0,
    viscous=0.5,
    coulomb=0.1,
    rotor=0.02,
    delay=0.02,
    deadband=0.0,
    torque_limit=np.inf,
    speed_limit=np.inf,
    outside=None,
    substeps=40,
    load=0.0,
):
    """The position and the servo's torque at the even times `t`. `outside(t, q, qd)` is any other torque.

    The last link carries a `load`, in kg, beside its end.
    """
    weight = f'<body pos="0.02 0 -0.16"><inertial pos="0 0 0" mass="{load}" diaginertia="1e-4 1e-4 1e-4"/></body>'
    model = mujoco.MjModel.from_xml_string(mjcf(masses).replace("</body>", weight * (load > 0) + "</body>", 1))
    model.dof_damping[:], model.dof_frictionloss[:], model.dof_armature[:] = viscous, coulomb, rotor
    model.opt.timestep = step = (t[1] - t[0]) / substeps
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.dof_solimp[:, :2], model.dof_solref[:, 0] = 0.9999, 2 * step
    data = mujoco.MjData(model)
    mujoco.mj_setConst(model, data)
    goal = data.qpos[:] = command[0]
    q, torque = np.empty((2, *command.shape))
    for k in range(len(t) * substeps):
        asked = command[max(0, int((k + 0.5 - delay / step) // substeps))]
        goal = np.minimum(np.maximum(asked, goal - speed_limit * step), goal + speed_limit * step)
        error = goal - data.qpos
        error = np.sign(error) * np.maximum(np.abs(error) - deadband, 0)
        pull = np.minimum(np.maximum(kp * error - kd * data.qvel, -torque_limit), torque_limit)
        if k % substeps == 0:
            q[k // substeps], torque[k // substeps] = data.qpos, pull
        data.qfrc_applied[:] = pull + (outside(k * step, data.qpos, data.qvel) if outside else 0)
        mujoco.mj_step(model, data)
    return q, torque


def counted(q):
    return np.round(q / COUNT) * COUNT
