import signal

import pytest

from nodeforge.batch.workers import _start_worker


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="Windows has no signal masks")
def test_a_worker_is_born_with_ctrl_c_held_back():
    worker = _start_worker()
    try:
        held = worker.pool.submit(signal.pthread_sigmask, signal.SIG_BLOCK, []).result()
    finally:
        worker.pool.shutdown(kill_workers=True)

    assert signal.SIGINT in held
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
