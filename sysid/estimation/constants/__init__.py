"""Torque constants, from logs of an arm's currents with and without a weighed load.

Gautier and Briot, "Global identification of joint drive gains and dynamic parameters of robots", Journal of Dynamic
Systems, Measurement, and Control 2014.
"""
