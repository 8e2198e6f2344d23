"""A Log with torque, commands, both or neither."""

from dataclasses import replace

import numpy as np
import pytest

import sysid
from sysid import Log, SysidError
from sysid.signals.prepare import prepare

T = np.arange(0, 4, 0.01)
Q = np.column_stack([np.sin(T), np.cos(2 * T)])


def test_cuts_keep_the_command():
    log = Log(T, Q, command=Q + 1).between(1, 3).without(1.5, 2)
    assert log.tau is None
    assert len(log.t) == 150
    np.testing.assert_array_equal(log.command, log.q + 1)
    np.testing.assert_array_equal(replace(log, name="other").channels["command"], log.command)


def test_the_command_tells_logs_apart_only_where_there_is_no_torque():
    assert Log(T, Q, Q, command=Q).sha256 == Log(T, Q, Q).sha256
    logs = [Log(T, Q), Log(T, Q, Q), Log(T, Q, command=Q), Log(T, Q, command=Q + 1)]
    assert len({log.sha256 for log in logs}) == 4


def test_shapes_are_checked():
    with pytest.raises(SysidError, match="'command' must be"):
        Log(T, Q, command=Q[:, 0])
    with pytest.raises(SysidError, match="t must be"):
        Log(T[1:], Q)


@pytest.mark.parametrize("command", [None, Q])
def test_what_needs_torque_says_so(command):
    with pytest.raises(SysidError, match="needs the joints' torque"):
        prepare(sysid.load_robot("two-link"), Log(T, Q, command=command))
