import signal

import pytest

from nodeforge.batch.workers import _Worker


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="Windows has no signal masks")
def test_a_worker_is_born_with_ctrl_c_held_back():
    worker = _Worker()
    try:
        held = worker.submit(signal.pthread_sigmask, signal.SIG_BLOCK, []).result()
    finally:
        worker.kill()

    assert signal.SIGINT in held
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
