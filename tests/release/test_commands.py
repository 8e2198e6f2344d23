"""The released flags, and the keys that --json prints. Flags and keys may be added.

`json_keys.json` has each run's keys as the release printed them, with their JSON types. In a key, `[]` stands for a
list's items and `*` for the names of parameters or files.
"""

import contextlib
import io
import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from known_arms import make_log, two_link, write_csv
from stored_files import log_file

from sysid.cli.main import main

HERE = Path(__file__).parent
READING = (
    "--time --position --effort --time-unit --angle-unit --sample-rate --topic --sheet --time-file --position-file "
    "--effort-file --lines-per-sample"
)
FLAGS = {
    "demo": "-o --output",
    "derive": "--joints --latex --program",
    "excite": "-o --output --joints --duration --rate --slow --plot --animation --seed --iterations --parameters "
    "--payload --link --prior --floor --box --lower --upper --max-speed --max-acceleration --max-jerk --max-torque "
    "--start --noise --margin",
    "simulate": "-o --output --motion --seed --joints",
    "identify": "-o --output --report --details --method --known --assume --with --without --cutoff --joints --prior "
    f"--jobs --scheduler --skip-bad --each {READING}",
    "validate": f"--truth --report --details {READING}",
    "payload": f"--link {READING}",
    "controller": "-o --output --rate --bandwidth --no-gravity --single",
    "export": "-o --output --samples --seed",
}
BRIEF = "--duration 4 --rate 50 --iterations 3"
SPLIT = "--time-file t.txt --position-file q.txt --effort-file tau.txt --lines-per-sample 2"
SHEET = "book.xlsx --sheet B --time 1 --position 2-3 --effort d,e --time-unit ms --angle-unit deg"
RUNS = {
    "demo": "demo -o demo",
    "derive": "derive two-link",
    "derive latex": "derive six-joint --joints joint1 joint2 --latex",
    "derive program": "derive two-link --program",
    "excite": f"excite two-link -o motion.yaml {BRIEF} --plot motion.svg --slow 2 --seed 1 --margin 0.1 "
    "--lower joint1=-1 --upper 2 2.5 --max-speed 2 --max-acceleration 8 --max-jerk 60 --max-torque 30 12 --start 0.1 "
    "--noise 0.1 0.05",
    "excite room": f"excite six-joint -o room.csv {BRIEF} --joints joint1 joint2 --floor -0.1 --box 2 2 0 3 3 1",
    "excite prior": f"excite plain/model.toml -o more.csv {BRIEF} --prior plain/fit.json --parameters a2 a3",
    "excite payload": f"excite two-link -o weigh.csv {BRIEF} --payload 0.5 --link link2",
    "simulate": "simulate geared/scenario.toml -o simulated.csv --seed 3",
    "simulate motion": "simulate six-joint --output followed.csv --motion path.csv --joints joint1 joint2",
    "identify": "identify two-link a.csv -o new.json --known m1=1.9,m2=1:1.5 --with offset --without load,spring2",
    "identify details": "identify two-link a.csv b.csv --details --method ls --cutoff 4 --jobs 1",
    "identify findings": "identify two-link clipped.csv empty.csv --skip-bad --assume rods --method ridge",
    "identify prior": "identify every-term/model.toml worn.csv --prior every-term/fit.json --joints joint1 joint2",
    "identify spatial": "identify spatial/model.toml spatial.csv --details",
    "identify each": "identify two-link a.csv b.csv clipped.csv loaded.csv empty.csv --each --skip-bad --jobs 1",
    "identify split": f"identify two-link split {SPLIT}",
    "identify sheet": f"identify two-link {SHEET}",
    "validate": "validate rods/fit.json b.csv",
    "validate failing": "validate findings/fit.json loaded.csv b.csv --details",
    "validate truth": "validate plain/fit.json plain/run.csv --truth plain/run.truth.json --details",
    "validate split": f"validate rods/fit.json split {SPLIT}",
    "payload": "payload rods/fit.json loaded.csv --link link2",
    "payload none": "payload rods/fit.json untimed.csv --sample-rate 100",
    "controller": "controller spatial/fit.json -o arm.py",
    "controller c": "controller findings/fit.json --output arm.c --rate 500 --bandwidth 4 --no-gravity --single",
    "export": "export every-term/fit.json -o arm.urdf",
    "export samples": "export findings/fit.json --output arms/arm.xml --samples 2 --seed 1",
}
NAME = re.compile(r"(?!chi2$)[A-Za-z_]+\d+R?|.*\.csv")
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}


def lay_out(folder):
    stored = HERE.parent / "stored" / "v1"
    shutil.copytree(stored, folder, dirs_exist_ok=True)
    shutil.copytree(stored, folder / "plain")
    log_file("spatial", stored / "spatial", folder, seed=0).rename(folder / "spatial.csv")
    log_file("every-term", stored, folder, seed=7).rename(folder / "worn.csv")
    for name, log in {"a": make_log(seed=1), "loaded": make_log(partial(two_link, payload=2.0), seed=3)}.items():
        write_csv(folder / f"{name}.csv", log.t, log.q, log.tau)
    log = make_log(seed=2)
    t, q, tau = log.t, log.q, log.tau
    write_csv(folder / "b.csv", t, q, tau)
    write_csv(folder / "clipped.csv", t, q, np.minimum(tau, np.quantile(tau, 0.9, axis=0)))
    (folder / "empty.csv").touch()
    np.savetxt(folder / "untimed.csv", np.c_[q, tau], delimiter=",", header="q1,q2,tau1,tau2", comments="")
    path = np.c_[t, 0.1 * np.sin(t) ** 2, 0.1 * np.sin(t) ** 2][:200]
    np.savetxt(folder / "path.csv", path, delimiter=",", header="time,joint1_position,joint2_position", comments="")
    (folder / "split").mkdir()
    for name, values in {"t": t, "q": q, "tau": tau}.items():
        np.savetxt(folder / "split" / f"{name}.txt", values.ravel())
    book = openpyxl.Workbook()
    sheet = book.create_sheet("B")
    for row in list("abcde"), *np.c_[1000 * t, np.degrees(q), tau].tolist():
        sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder


def keys_of(value, path=""):
    """Every (key, JSON type) in a value."""
    found = {(path, TYPES.get(type(value), "null"))}
    if isinstance(value, dict):
        for key, item in value.items():
            found |= keys_of(item, f"{path}.{'*' if NAME.fullmatch(key) else key}")
    elif isinstance(value, list):
        found = found.union(*(keys_of(item, f"{path}[]") for item in value))
    return found


def printed(name):
    """The JSON of a run, and its types by key."""
    with contextlib.redirect_stdout(io.StringIO()) as said:
        assert main([*RUNS[name].split(), "--json"]) == (1 if name == "validate failing" else 0)
    data, types = json.loads(said.getvalue(), parse_constant=pytest.fail), {}
    for key, kind in sorted(keys_of(data)):
        types.setdefault(key, []).append(kind)
    return data, types


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("commands"))


@pytest.mark.parametrize("name", RUNS)
def test_a_run_prints_the_released_keys(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    data, types = printed(name)
    released = json.loads((HERE / "json_keys.json").read_text())[name]
    assert sorted(set(released) - set(types)) == []
    for key, words in released.items():
        allowed = set(words.replace("number", "number integer").split())
        assert allowed == {"null"} or set(types[key]) <= allowed, key
    assert all(Path(file).is_file() for file in data.get("files", ()))


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_the_released_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    options = "\n".join(re.findall(r"^  (-.*?)(?:  |$)", capsys.readouterr().out, re.MULTILINE))
    assert {*FLAGS[command].split(), "--json", "-h", "--help"} <= set(re.findall(r"(?<!\S)-[\w-]+", options))


@pytest.mark.parametrize(
    "words",
    [
        "identify two-link absent.csv --report fit.html --topic /joint_states --sample-rate 100",
        f"validate rods/fit.json absent/{SHEET} --report check.html --topic /joint_states",
        "validate rods/fit.json absent.csv --sample-rate 100",
        f"payload rods/fit.json absent/{SHEET} {SPLIT} --topic /joint_states",
        "excite absent.urdf --output motion.csv --animation motion.gif",
    ],
)
def test_the_other_flags_are_parsed_and_bad_input_gives_status_2(words, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(words.split()) == 2
    assert "absent" in capsys.readouterr().err


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert re.match(r"robot-sysid \d+\.\d+", capsys.readouterr().out)
