"""Bags as recorders really leave them. The rosbags package writes them."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from log_samples import recording, write_bag
from rosbags import rosbag1, rosbag2

import sysid
from sysid import SysidError

LONG = recording(samples=600)
STORAGES = ["SQLITE3", "MCAP"]


def storage_file(folder):
    return next(file for file in folder.iterdir() if file.suffix != ".yaml")


def cut(file, share):
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])


def assert_start_is_read(path, robot, least):
    log = sysid.read_log(path, robot)
    assert least * 600 < len(log.t) < 600
    LONG.check(log, slice(len(log.t)))
    assert "is cut off" in " ".join(log.notices)


def ros1_codec(codec):
    def prepare(writer):
        writer.chunk_threshold = 20_000
        if codec:
            writer.set_compression(rosbag1.Writer.CompressionFormat[codec])

    return prepare


def ros2_mode(mode):
    return lambda writer: writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)


@pytest.mark.parametrize("storage", STORAGES)
def test_a_ros2_bag_that_is_cut_off(storage, tmp_path, robot):
    folder = write_bag(tmp_path / "run", LONG, storage=storage)
    (folder / "metadata.yaml").unlink()
    cut(storage_file(folder), 0.7)
    assert_start_is_read(folder, robot, 0.4)


@pytest.mark.parametrize("codec", ["", "BZ2", "LZ4"])
def test_a_ros1_bag_whole_and_with_no_index(codec, tmp_path, robot):
    path = write_bag(tmp_path / "run.bag", LONG, prepare=ros1_codec(codec))
    LONG.check(log := sysid.read_log(path, robot))
    assert len(log.notices) == 1
    data = path.read_bytes()
    place = data.index(b"index_pos=") + len(b"index_pos=")
    active = tmp_path / "run.bag.active"
    active.write_bytes(data[:place] + bytes(8) + data[place + 8 : len(data) * 7 // 10])
    assert_start_is_read(active, robot, 0.5)


def test_the_journal_of_a_killed_recorder_is_read_and_left_alone(tmp_path, robot):
    file = storage_file(write_bag(tmp_path / "run", LONG))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        later = database.execute("SELECT * FROM messages WHERE id > 100").fetchall()
        database.execute("DELETE FROM messages WHERE id > 100")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", later)
        database.execute("COMMIT")
        killed = shutil.copytree(file.parent, tmp_path / "killed")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    LONG.check(sysid.read_log(killed, robot))
    assert before == {file: file.read_bytes() for file in killed.iterdir()}


@pytest.mark.parametrize("metadata", ["", "version: [", "rosbag2_bagfile_information: {relative_file_paths: [a.db3]}"])
def test_faulty_metadata_in_a_folder_named_like_a_ros1_bag(metadata, tmp_path, robot, run):
    folder = write_bag(tmp_path / "run", run).rename(tmp_path / "a #1?.bag")
    (folder / "metadata.yaml").write_text(metadata)
    run.check(sysid.read_log(folder, robot))


@pytest.mark.parametrize(
    ("storage", "mode"), [*((s, m) for s in STORAGES for m in ("FILE", "MESSAGE")), ("MCAP", "STORAGE")]
)
def test_a_compressed_bag_with_no_metadata(storage, mode, tmp_path, robot, run):
    folder = write_bag(tmp_path / "run", run, storage=storage, prepare=ros2_mode(mode))
    (folder / "metadata.yaml").unlink()
    for path in (folder, storage_file(folder)):
        run.check(sysid.read_log(path, robot))


def test_odd_topics_and_a_damaged_message(tmp_path, robot, run):
    folder = write_bag(tmp_path / "run", run)
    with closing(sqlite3.connect(storage_file(folder))) as database, database:
        database.execute("INSERT INTO topics VALUES (9, '/odd', 'odd', 'protobuf', '[', '')")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (9, 5, 'x'), (1, 5, x'0001000005')")
    run.check(log := sysid.read_log(folder, robot))
    assert "1 message that could not be decoded" in log.notices[1]


def test_a_split_bag_is_read_in_order_and_two_recordings_are_not_joined(tmp_path, robot):
    folder = tmp_path / "split"
    folder.mkdir()
    for number in range(12):
        part = type(LONG)(*(x[50 * number :][:50] for x in (LONG.t, LONG.q, LONG.qd, LONG.tau)))
        storage_file(write_bag(tmp_path / str(number), part, storage="MCAP")).rename(folder / f"run_{number}.mcap")
    (folder / "run_12.mcap").touch()
    LONG.check(sysid.read_log(folder, robot))
    (folder / "run_3.mcap").rename(folder / "other_0.mcap")
    with pytest.raises(SysidError, match="several recordings"):
        sysid.read_log(folder, robot)


def test_a_chunk_that_fails_its_checksum_is_refused(tmp_path, robot, run):
    file = storage_file(write_bag(tmp_path / "run", run, storage="MCAP"))
    data = bytearray(file.read_bytes())
    start = 8
    while data[start] != 6:
        start += 9 + int.from_bytes(data[start + 1 : start + 9], "little")
    data[start + 33] ^= 1
    file.write_bytes(data)
    with pytest.raises(SysidError, match="is damaged"):
        sysid.read_log(file, robot)
