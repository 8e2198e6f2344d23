"""MJCF files that use much of the format, and MuJoCo's own torque for them."""

import mujoco
import numpy as np

TETRAHEDRON = "v 0 0 0\nv .2 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"

CRANE = {
    "crane.xml": """<!-- A crane ---- with a comment that only MuJoCo accepts -->
<mujoco model="crane">
  <compiler meshdir="meshes" eulerseq="xzx"/>
  <option gravity="0.5 0 -9.7"/>
  <include file="parts/classes.xml"/>
  <asset><mesh file="wedge.obj"/></asset>
  <worldbody>
    <geom type="plane" size="1 1 1" contype="0" conaffinity="0"/>
    <body name="pillar" pos="0.1 0 0.5" euler="10 20 30" childclass="light">
      <geom size="0.05"/>
      <body name="boom" axisangle="1 1 0 25" pos="0 0 0.2">
        <joint name="slew" ref="-20" pos="0.02 0.01 0" range="-100 120"/>
        <joint name="luff" axis="0 1 0" pos="0 0 0.05" stiffness="1.5" springref="30"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0.4 0 0.1"/>
        <site name="tip" pos="0.4 0 0.1"/>
        <frame pos="0.4 0 0.1" euler="0 40 0">
          <include file="parts/jib.xml"/>
        </frame>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor name="slewing" joint="slew" gear="20" ctrlrange="-2 2"/>
    <motor name="luffing" joint="luff" gear="-3" ctrlrange="-9 9" forcerange="-5 5" armature="0.002"/>
    <motor name="reaching" joint="reach"/>
    <motor name="rolling" joint="roll"/>
  </actuator>
</mujoco>
""",
    "parts/classes.xml": """<mujoco>
  <default>
    <default class="light">
      <geom density="800" contype="0" conaffinity="0"/>
      <joint damping="0.2" frictionloss="0.1" armature="0.01"/>
    </default>
  </default>
</mujoco>
""",
    "parts/jib.xml": """<mujocoinclude>
  <body name="jib"> <!-- slides out -->
    <joint name="reach" type="slide" axis="1 0 1" ref="0.1"/>
    <geom type="box" size="0.1 0.02 0.03"/>
    <include file="hook.xml"/>
  </body>
</mujocoinclude>
""",
    "parts/hook.xml": """<mujoco>
  <body name="hook" pos="0.2 0 0">
    <joint name="roll" axis="1 0 0" pos="0 0.03 0"/>
    <inertial pos="0 0.02 -0.05" euler="10 0 0" mass="0.6" diaginertia="0.002 0.003 0.004"/>
    <body name="load" pos="0 0 -0.1" euler="90 0 0"><geom type="mesh" mesh="wedge"/></body>
  </body>
</mujoco>
""",
    "meshes/wedge.obj": TETRAHEDRON,
}


def saved(folder, files):
    """The path of the first."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def chain(a="", b="", c="", *, rest="", body=""):
    """Three hinges, with more attributes on each, more sections, and more attributes on every body."""
    geom = '<geom type="capsule" size="0.03" fromto="0 0 0 0.3 0.05 0" contype="0" conaffinity="0"/>'
    return f"""<mujoco>
<compiler angle="radian"/>
<worldbody>
<body name="first" {body}><joint name="a" axis="0 1 0" {a}/>{geom}
<body name="second" pos="0.3 0 0" {body}><joint name="b" axis="0 1 1" {b}/>{geom}
<body name="third" pos="0.3 0 0" {body}><joint name="c" axis="1 1 0" {c}/>{geom}
</body></body></body>
</worldbody>
{rest}
</mujoco>
"""


def mujoco_torque(model, names, states):
    """(states, joints), with any other joint at rest at zero. Dry friction is added by hand: MuJoCo's is soft."""
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    data, columns = mujoco.MjData(model), [model.joint(name).dofadr[0] for name in names]
    torques = []
    for q, qd, qdd in zip(*states, strict=True):
        data.qpos[:] = 0
        data.qpos[columns], data.qvel[columns], data.qacc[columns] = q, qd, qdd
        mujoco.mj_inverse(model, data)
        torques.append((data.qfrc_inverse + model.dof_frictionloss * np.sign(data.qvel))[columns])
    return np.array(torques)


def states_of(joints):
    return np.random.default_rng(4).uniform(-1, 1, (3, 12, joints))
