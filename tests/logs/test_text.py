import gzip
import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from log_samples import labels, plain, recording, rows, text

import sysid
from sysid import SysidError, progress
from sysid.logs import lines

HEADER = ["time", *labels("q{}", "tau{}")]


def german(content):
    return content.replace(",", ";").replace(".", ",")


def edited(content, line, change):
    found = content.splitlines()
    found[line - 1] = change(found[line - 1])
    return "\n".join(found) + "\n"


def quoted(content):
    return re.sub(r"[^,\n]+", r'"\g<0>"', content)


SAVED = {
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "doubled cr": lambda s: s.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "bom": lambda s: "\ufeff" + s,
    "utf-16": lambda s: s.replace(",", "\t").encode("utf-16"),
    "windows title": lambda s: ("Prüfstand 3\n" + s).encode("cp1252"),
    "gzip": lambda s: gzip.compress(s.encode()),
    "german": german,
    "german tabs": lambda s: german(s).replace(";", "\t"),
    "german spaces": lambda s: german(s).replace(";", " "),
    "quoted": quoted,
    "quoted decimal commas": lambda s: quoted(s).replace(".", ","),
    "sep line": lambda s: "sep=;\n" + s.replace(",", ";"),
    "bars": lambda s: s.replace(",", "|"),
    "padded": lambda s: s.replace(",", " , "),
    "aligned": lambda s: re.sub(r"([^,\n]+),?", lambda m: m[1].rjust(26), s),
    "savetxt": lambda s: "# " + s.replace(",", " "),
    "commented header": lambda s: "# run 3\n# " + s,
    "trailing separators": lambda s: s.replace("\n", ",\n"),
    "trailing separators in rows": lambda s: s.replace("\n", ",\n").replace(",\n", "\n", 1),
    "padded titles": lambda s: "Torque test,,,,,,\nRate,500,,,,,\n,,,,,,\n" + s + ",,,,,,\n",
    "ruled header": lambda s: edited(s, 1, lambda row: row + "\n" + ",".join(["-"] * 7)),
    "blank lines": lambda s: s.replace("\n", "\n\n"),
    "empty first column": lambda s: re.sub(r"(?m)^(?=.)", ",", s),
    "minus signs": lambda s: re.sub(r"(?<!e)-", "−", s),
    "commented row": lambda s: edited(s, 9, lambda row: f"{row}\n#{row}"),
    "repeated header": lambda s: edited(s, 9, lambda row: f"{row}\n{','.join(HEADER)}"),
    "notice": lambda s: edited(s, 9, lambda row: f"{row}\nWARN: 2 packets lost, going on"),
    "nul padding": lambda s: s + "\0" * 300,
    "text column": lambda s: s.replace("\n", ',"ok, fine"\n').replace('"ok, fine"', "note", 1),
    "stray quote": lambda s: edited(s.replace("\n", ",ok\n"), 9, lambda row: row.replace("ok", '"ok')),
    "a note on one row": lambda s: edited(edited(s, 1, lambda row: row + ",note"), 9, lambda row: row + ",bump"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, read, run):
    run.check(read(SAVED[form](plain(run))))


def test_a_row_of_units_and_a_row_of_groups(read, run):
    body = rows(run.t * 1e3, np.degrees(run.q), run.tau * 1e3)
    run.check(read(text(HEADER, [["ms", "°", "°", "°", "mNm", "mNm", "mNm"], *body])))
    body = rows(run.t, np.dstack([run.q, run.tau]).reshape(-1, 6))
    run.check(
        read(text(["", "Joint 1", "", "Joint 2", "", "Joint 3", ""], [["time", *["angle", "torque"] * 3], *body]))
    )


def test_units_stay_with_their_labels_between_spaces(read, run):
    header = ["time (ms)", *labels("q{} [deg]", "tau{} [N m]")]
    run.check(read(text(header, rows(run.t * 1e3, np.degrees(run.q), run.tau), " ")))


def test_thousands_are_told_from_decimals(read, run):
    body = [[f"{1000 + 1e3 * row[0]:_.1f}", *row[1:]] for row in rows(run.t, run.q, run.tau)]
    run.check(read(german(text(["t [ms]", *HEADER[1:]], body)).replace("_", ".")))
    with pytest.raises(SysidError, match=r"line 9: '1\.234'.*decimal mark"):
        read(edited(german(plain(run)), 9, lambda row: row.rpartition(";")[0] + ";1.234"))


@pytest.mark.parametrize("digits", [0, 3, 6])
def test_dates_as_whole_numbers_keep_every_digit(digits, read, run):
    body = [[stamp // 10**digits, *row] for stamp, row in zip(run.stamps, rows(run.q, run.tau), strict=True)]
    log = read(text(HEADER, body))
    run.check(log, atol=1e-15)
    assert log.t[0] == 0


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S.%f", "%H:%M:%S.%f"])
def test_dates_and_times_of_day(form, read, run):
    start = datetime(2024, 3, 1, 9, 59, 59, 950_000)
    body = [[(start + timedelta(seconds=row[0])).strftime(form), *row[1:]] for row in rows(run.t, run.q, run.tau)]
    run.check(read(text(HEADER, body)), atol=1e-6)


def test_magnitudes_are_not_taken_for_units(read, run):
    content = text(HEADER, rows(run.t * 1e3, np.degrees(run.q), run.tau))
    assert read(content).t[1] == 2
    run.check(read(content, time_unit="ms", angle_unit="deg"))


def test_bad_samples_are_passed_on(read, run):
    run.t[[5, 6]], run.q[7, 1], run.tau[9, 0] = (0.5, -1), np.nan, 1e300
    for missing in ("nan", "", "NA", "#N/A", "-nan(ind)"):
        run.check(read(plain(run).replace("nan", missing)))


def test_a_ragged_row_is_left_out_and_named(read, run):
    log = read(edited(plain(run), 9, lambda row: row.split(",", 2)[2]))
    run.check(log, np.arange(60) != 7)
    assert log.notices[1] == "Left out line 9: too few or too many cells."


def test_a_ragged_row_keeps_its_place_where_rows_are_the_clock(read, run):
    log = read(edited(text(HEADER[1:], rows(run.q, run.tau)), 9, lambda row: row + ",1"), rate=500)
    run.q[7] = run.tau[7] = np.nan
    run.check(log)


@pytest.mark.parametrize("lost", [8, 15, 20, 21, 50, 115])
def test_a_cut_off_last_line_is_left_out(lost, read, run):
    log = read(plain(run)[:-lost])
    run.check(log, slice(-1))
    assert "line 61" in log.notices[1]


@pytest.mark.parametrize("line", [2, 30, 61])
@pytest.mark.parametrize("cell", ["oops", "1.2.3", "1_0", "0x10", "4 Nm"])
def test_text_among_the_numbers_is_an_error(line, cell, read, run):
    with pytest.raises(SysidError, match=f"run.csv, line {line}: '{cell}' under 'tau3'"):
        read(edited(plain(run), line, lambda row: f"{row.rpartition(',')[0]},{cell}"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: "", "empty"),
        (lambda s: s.splitlines()[0], "no rows of numbers"),
        (lambda s: s.replace(".", ","), "header has 7 cells"),
        (lambda s: s.replace("time,", "", 1), "header has 6 cells"),
        (lambda s: "extra," + s, "header has 8 cells"),
        (lambda s: s + s.replace("q1,q2", "q2,q1"), "line 62"),
        (lambda s: s.replace("time", "index"), "--time.*--sample-rate"),
        (lambda s: re.sub(r"\n[^,\n]+", "\n0", s), "never advances"),
        (lambda s: re.sub(r"(?m),[-\d.e]+$", ",nan", s), "'tau3' has no numbers"),
        (lambda s: s.partition("\n")[2], "--time 1 --position 2-4 --effort 5-7"),
        (lambda s: "1," * 3_000_000, "at most"),
        (lambda s: "1," * 20_000 + "\n", "at most 10000 columns"),
        (lambda s: bytes(range(256)) * 40, "not text"),
        (lambda s: b"\x80\x04K\x01.", "pickle"),
    ],
)
def test_bad_input_gets_its_message(change, message, read, run):
    with pytest.raises(SysidError, match=f"run.csv.*{message}"):
        read(change(plain(run)))


def test_a_missing_file_and_a_folder(tmp_path, robot):
    with pytest.raises(SysidError, match=r"absent\.csv: cannot read"):
        sysid.read_log(tmp_path / "absent.csv", robot)
    with pytest.raises(SysidError, match="not a file"):
        sysid.read_log(tmp_path, robot)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("short", [slice(1500), slice(1500, None)])
def test_many_chunks_whose_rows_differ_in_length(short, ending, read, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK", 50_001)
    run, shares = recording(samples=3000), []
    run.q[short], run.tau[short] = run.q[short].round(1), run.tau[short].round(1)
    monkeypatch.setattr(progress, "_listener", lambda task, share: shares.append(share))
    log = read(edited(plain(run), 2500, lambda row: f"{row}\nlost").replace("\n", ending))
    run.check(log)
    assert "line 2501:" in log.notices[1]
    assert log.q.flags.f_contiguous and log.tau.flags.f_contiguous
    assert len(shares) > 3 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_degree_sign_in_each_encoding(encoding, read, run):
    header = ["t", *labels("q{} [°]", "tau{} [N·m]")]
    run.check(read(text(header, rows(run.t, np.degrees(run.q), run.tau)).encode(encoding)))
