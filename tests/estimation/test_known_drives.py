"""Known drive terms, alone and beside known links, and fits that must be printable whatever was given."""

import pytest
import two_link_runs

import sysid

DRIVES = {"rotor1": 0.01, "rotor2": 0.002, "viscous1": 0.12, "coulomb2": 0.1, "offset1": -0.01}
DRIVES |= {"spring2": 0.0, "load1": 0.001, "stribeck2": 0.01}


@pytest.mark.parametrize("links", [{}, {"m1": 1.7, "m2": (0.5, 1.5)}])
def test_known_drive_terms_reach_the_arm_and_the_file(links, tmp_path):
    fit = sysid.identify(sysid.load_robot("two-link"), two_link_runs.run().log, known=DRIVES | links)
    fit.save(tmp_path / "fit.json")
    loaded = sysid.load_fit(tmp_path / "fit.json")
    assert repr(loaded) == repr(fit)
    assert "rotor2" in loaded._repr_html_()
    for arm in (loaded.arm, *loaded.sample(1)):
        for name, value in DRIVES.items():
            assert getattr(arm.joints[int(name[-1]) - 1].drive, name[:-1]) == value
            assert loaded.parameters[name].source == "given"


def test_a_fit_is_printed_although_no_arm_has_its_known_values():
    known = {"mass": 1, "J1": 5, "l1": 0.1, "l2": 0.1}  # a rod of 1 kg and 0.1 m has less than 0.001 kg·m²
    fit = sysid.identify(sysid.load_robot("two-link"), two_link_runs.run().log, known=known, assume="rods")
    for text in (repr(fit), fit._repr_html_()):
        assert "unreliable" in text
        assert "No physically consistent arm has the known values of mass" in text
        assert "viscous1" in text
