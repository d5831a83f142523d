"""Build the Cython kernels. All metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("sklearn_stability/_kernels")
# Cython's own support code is half of each kernel, unless they share one copy of it.
SHARED = "sklearn_stability._kernels._cyutility"
# `make sanitize` sets this to check every index and run under ASan and UBSan.
CHECKED = os.environ.get("SKLEARN_STABILITY_SANITIZE") == "1"

# A fused multiply-add rounds differently, and only some processors would get it.
FLAGS = ["-ffp-contract=off", "-O3", "-g0"]
SANITIZERS = [
    "-O1",
    "-g",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    "-fno-wrapv",
]


def extensions() -> list[Extension]:
    """Translate the kernels to C."""
    added = SANITIZERS if CHECKED else []
    options = {
        "include_dirs": [KERNELS.as_posix()],
        "depends": [header.as_posix() for header in KERNELS.glob("*.h")],
        "extra_compile_args": [] if sys.platform == "win32" else FLAGS + added,
        "extra_link_args": added,
    }
    kernels = [
        Extension(".".join(source.with_suffix("").parts), [source.as_posix()], **options)
        for source in sorted(KERNELS.glob("*.pyx"))
    ]
    return cythonize(
        [Extension(SHARED, [(KERNELS / "_cyutility.c").as_posix()], **options), *kernels],
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
        shared_utility_qualified_name=SHARED,
        nthreads=os.cpu_count(),
        force=CHECKED,
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(ext_modules=extensions(), options={"build_ext": {"parallel": os.cpu_count()}})
