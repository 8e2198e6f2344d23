<mujoco model="hanging">
  <default><joint axis="0 1 0" damping="0.5" frictionloss="0.08" armature="0.02"/></default>
  <worldbody>
    <body name="upper"><joint name="shoulder"/><inertial pos="0 0 -0.1" mass="0.3" diaginertia="5e-4 5e-4 1e-4"/>
      <body name="fore" pos="0 0 -0.15">
        <joint name="elbow"/><inertial pos="0 0 -0.1" mass="0.2" diaginertia="5e-4 5e-4 1e-4"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="shoulder" kp="12"/><position joint="elbow" kp="12"/></actuator>
</mujoco>
