import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import two_link_runs
from lxml import html
from PIL import Image

import sysid
from sysid import plots
from sysid.errors import Finding
from sysid.notices import Notice
from sysid.report.notice_digest import condensed
from sysid.report.page import write_report
from sysid.report.sheet import percent
from sysid.validation.checked import check_log

ODD = '<script>document.title="x"</script> & $\\frac{$ 関節'


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    robot = sysid.load_robot("two-link")
    robot = replace(
        robot, name=ODD, joints=(replace(robot.joints[0], name=ODD), replace(robot.joints[1], name="$\\x$"))
    )
    log = replace(two_link_runs.run().log, name=f'"{ODD}.csv', notices=(ODD,))
    fit = replace(sysid.identify(robot, log, cutoff=4.0), findings=(Finding("sign", (ODD,), f"Look at {ODD}"),))
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(path, fit, [log], commands=[f"sysid identify {ODD}"])
    return path


def test_the_page_leads_with_the_verdict_and_keeps_names_as_text(page):
    tree = html.parse(str(page)).getroot()
    verdict = tree.xpath("//section")[0].text_content()
    assert verdict.startswith("Fit with 1 finding") and f"Look at {ODD}" in verdict
    assert not tree.xpath("//script") and tree.xpath("//*[@id='joints']//td")[0].text == ODD
    assert "--cutoff 4.0" in tree.get_element_by_id("inputs").text_content()


def test_the_page_needs_nothing_else(page):
    tree = html.parse(str(page)).getroot()
    assert len(tree.xpath("//img[@alt]")) == 7
    assert all(source.startswith("data:image/png") for source in tree.xpath("//@src"))
    assert {link[1:] for link in tree.xpath("//@href")} <= set(tree.xpath("//@id"))
    assert page.stat().st_size < 1e6


def test_a_browser_shows_the_verdict_and_the_plots(page, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        pytest.skip("Chromium is not installed")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags = [*quiet.split(), "host-resolver-rules=MAP * ~NOTFOUND", f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["window-size=1000,3200", f"screenshot={tmp_path / 'page.png'}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    subprocess.run(
        [browser, *(f"--{flag}" for flag in flags), page.as_uri()], capture_output=True, check=True, timeout=120
    )
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB")).astype(int)
    assert (pixels[:500] == (0xFD, 0xF6, 0xEE)).all(axis=2).mean() > 0.2  # the verdict's box, for a fit with a finding
    assert (np.abs(pixels[900:] - (0x1F, 0x5F, 0xA8)).sum(axis=2) < 60).sum() > 300  # the fit's colour in the plots


def test_the_friction_plot_shows_the_true_friction():
    figure = plots.plot_friction(check_log(two_link_runs.fit(), two_link_runs.run(1).log))
    for axes, viscous, coulomb in zip(figure.axes, (0.35, 0.15), (0.5, 0.2), strict=True):
        lines = [line.get_data() for line in axes.lines if line.get_label() in ("fit", "their medians")]
        assert len(lines) == 4
        for speed, friction in lines:
            assert friction == pytest.approx(viscous * speed + coulomb * np.sign(speed), abs=0.2 * coulomb)


def test_the_notices_of_hundreds_of_logs_take_a_few_lines():
    logs = [
        (f"{k}.csv", [Notice("columns", "Took time from t."), Notice("bridged", f"Bridged {k} short gaps.")])
        for k in range(300)
    ]
    assert condensed([*logs, ("odd.csv", ["Unwrapped joint1.", "Unwrapped joint2."])]) == [
        "0.csv and 299 more: Took time from t.",
        "0.csv: Bridged 0 short gaps. Likewise in 299 other logs.",
        "odd.csv: Unwrapped joint1.",
        "odd.csv: Unwrapped joint2.",
    ]


@pytest.mark.parametrize(("share", "text"), [(0.00123, "0.12%"), (0.345678, "35%"), (0, "<0.01%"), (np.nan, "-")])
def test_an_error_has_two_digits(share, text):
    assert percent(share) == text
