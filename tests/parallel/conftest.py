import gc

import pytest


@pytest.fixture(autouse=True)
def no_client_is_left_to_collect():
    """Dask deadlocks if a client that failed to connect is collected while another event loop starts."""
    yield
    gc.collect()


@pytest.fixture(scope="package")
def cluster():
    """A real Dask cluster on loopback, with two worker processes."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as running:
        yield running.scheduler_address
