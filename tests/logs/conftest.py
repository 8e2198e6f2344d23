import pytest
from log_samples import chain, recording

import sysid


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return chain(tmp_path_factory.mktemp("robot"))


@pytest.fixture
def run():
    return recording()


@pytest.fixture
def read(tmp_path, robot):
    """Save text or bytes, and read it as a log."""

    def read(content, robot=robot, **columns):
        path = tmp_path / "run.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sysid.read_log(path, robot, columns=columns)

    return read
