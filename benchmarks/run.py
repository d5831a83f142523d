"""Run the named benchmarks, or all, each in a process of its own. Leave the machine idle."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = [
    "sweep_speed",
    "search_speed",
    "mclust",
    "assessment_speed",
    "selector_speed",
    "selector_scale",
    "spectral_speed",
    "spectral_scale",
    "spectral_parts",
    "contingency_kernel",
    "laplacian_kernel",
    "one_fit_limit",
    "one_fit_accuracy",
    "preprocessing",
    "description",
    "outcome_errors",
    "covariates",
    "replication",
    "calibration",
    "choosing_k",
    "accuracy",
]

if __name__ == "__main__":
    print("A ratio is the peer's time over ours: the median of alternating rounds, and its range.")
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n== {name} ==", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
