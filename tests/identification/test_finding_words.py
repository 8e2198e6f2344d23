from dataclasses import replace

import numpy as np
import servo_arms
import two_link_runs

import sysid
from sysid.errors import Finding
from sysid.identification.finding_words import finding_warnings
from sysid.report.fit_summary import fit_text, headline


def test_joints_that_stood_still_are_named_in_one_warning():
    still = [Finding("still", (name,), f"{name} never moved.") for name in ("joint1", "joint2")]
    fit = replace(two_link_runs.fit(), findings=(*still, Finding("clipped", (), "It is clipped.")))
    clipped, together = finding_warnings(fit)
    assert clipped.endswith("It is clipped.") and "joint1 and joint2 never moved" in together
    assert "with 2 findings" in headline(fit)


def test_an_open_scale_is_said_once_and_is_no_fault(tmp_path):
    t = np.arange(0, 12, 0.02)
    command = servo_arms.sines(t, 1)
    q, _ = servo_arms.follow([0.3], t, command)
    fit = sysid.identify(servo_arms.described(tmp_path, [0.3]), sysid.Log(t, servo_arms.counted(q), command=command))
    assert [finding.kind for finding in fit.findings] == ["scale"]
    assert headline(fit).startswith("Good fit: ") and finding_warnings(fit) == []
    assert " ".join(fit_text(fit).split()).count("rests on the nominal masses") == 1
