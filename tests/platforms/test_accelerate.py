"""Apple's BLAS is held to one thread. Its switch is per thread, here as in a stand-in for it."""

import platform
import threading

import pytest

from sklearn_stability.utils import _parallel
from sklearn_stability.utils._parallel import map_in_threads, serial_blas

MANY, ONE = 0, 1


class StandIn(threading.local):
    mode = MANY

    def BLASGetThreading(self):
        return self.mode

    def BLASSetThreading(self, mode):
        self.mode = mode


@pytest.fixture(params=["stand-in", "Apple's"])
def mode(request, monkeypatch):
    if request.param == "stand-in":
        library = StandIn()
        monkeypatch.setattr(_parallel, "_accelerate", lambda: library)
    elif int(platform.mac_ver()[0].split(".")[0] or 0) < 15:
        pytest.skip("needs macOS 15")
    return _parallel._accelerate().BLASGetThreading


def test_the_mode_comes_back_after_nested_holds_and_an_error(mode):
    before = mode()
    with serial_blas():
        with pytest.raises(KeyError), serial_blas():
            raise KeyError
        assert mode() == ONE
    assert mode() == before


@pytest.mark.parametrize("n_threads", [1, 2])
def test_every_thread_of_a_map_is_held(mode, n_threads):
    assert map_in_threads(lambda _: mode(), range(4), n_threads) == [ONE] * 4
