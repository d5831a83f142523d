"""Time two methods side by side, and print their ratio."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass
class Timing:
    """The wall-clock seconds of each run of one method, and what its last run returned."""

    seconds: list[float]
    result: Any = None


def race(*methods: Callable[[], Any], repeats: int = 3, threads: int = 1) -> list[Timing]:
    """Run the methods in turn, so that a slow spell of the machine falls on all of them."""
    timings = [Timing([]) for _ in methods]
    with threadpool_limits(threads):
        for _ in range(repeats):
            for method, timing in zip(methods, timings, strict=True):
                start = time.perf_counter()
                timing.result = method()
                timing.seconds.append(time.perf_counter() - start)
    return timings


def report(case: str, ours: Timing, peer: Timing, peer_name: str, note: str = "") -> None:
    """Print the peer's time over ours: the median of the rounds, and their range."""
    ratios = [theirs / mine for mine, theirs in zip(ours.seconds, peer.seconds, strict=True)]
    print(
        f"{case}: {median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f}, "
        f"{len(ratios)} rounds); {median(ours.seconds):.3g} s against "
        f"{median(peer.seconds):.3g} s for {peer_name}{'; ' + note if note else ''}",
        flush=True,
    )


def compare(
    case: str, ours: Callable[[], Any], peer: Callable[[], Any], peer_name: str, repeats: int = 3
) -> None:
    """Race the two, and report the ratio with the peak memory of each."""
    with threadpool_limits(1):
        note = f"peak {peak_bytes(ours) / 1e6:,.0f} MB against {peak_bytes(peer) / 1e6:,.0f} MB"
    report(case, *race(ours, peer, repeats=repeats), peer_name, note)


def peak_bytes(method: Callable[[], Any]) -> int:
    """The most memory that Python and NumPy hold at once during a call, beyond its inputs."""
    tracemalloc.start()
    try:
        method()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
