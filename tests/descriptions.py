"""Random URDFs, and the torque that Pinocchio finds for a URDF."""

import numpy as np
import pinocchio as pin


def random_urdf(path, seed, kinds, parents=None, extra=None):
    """Links l0, l1, … with skew axes and rotated frames. `extra` has more XML for some joints, by number."""
    rng = np.random.default_rng(seed)

    def vector(size):
        return " ".join(map(str, rng.uniform(-size, size, 3).round(5)))

    lines = ['<robot name="random">', '<link name="l0"/>']
    for n, kind in enumerate(kinds, 1):
        x, y, z = rng.uniform(0.002, 0.02, 3)
        lines += [
            f'<joint name="j{n}" type="{kind}"><origin xyz="{vector(0.3)}" rpy="{vector(3)}"/>',
            f'<parent link="l{parents[n - 1] if parents else n - 1}"/><child link="l{n}"/><axis xyz="{vector(1)}"/>',
            f'<limit lower="-2" upper="2" effort="90" velocity="3"/>{(extra or {}).get(n, "")}</joint>',
            f'<link name="l{n}"><inertial><mass value="{rng.uniform(1, 3)}"/>',
            f'<origin xyz="{vector(0.1)}" rpy="{vector(3)}"/>',
            f'<inertia ixx="{y + z}" iyy="{x + z}" izz="{x + y}" ixy="0.0002" ixz="-0.0003" iyz="0.0001"/>',
            "</inertial></link>",
        ]
    path.write_text("\n".join([*lines, "</robot>"]))
    return path


def random_states(size, count=8):
    return np.random.default_rng(1).uniform(-1.5, 1.5, (3, count, size))


def pinocchio_torque(path, names, states, *, friction=False, gravity=(0, 0, -9.81)):
    """With every other joint held at zero."""
    model = pin.buildModelFromUrdf(str(path))
    model.gravity.linear = np.array(gravity, float)
    data, places = model.createData(), [model.joints[model.getJointId(name)].idx_v for name in names]
    full = np.zeros((3, states.shape[1], model.nv))
    full[:, :, places] = states
    rigid = [
        pin.rnea(model, data, pin.integrate(model, pin.neutral(model), q), qd, qdd).copy()
        for q, qd, qdd in zip(*full, strict=True)
    ]
    return (np.array(rigid) + friction * (model.damping * full[1] + model.friction * np.sign(full[1])))[:, places]
