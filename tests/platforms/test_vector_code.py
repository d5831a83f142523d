"""Each platform gets vector instructions. Results are the same without, so cannot show it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sklearn_stability import _kernels
from sklearn_stability._kernels._rows import SIMD_LEVEL

HEADERS = Path(_kernels.__file__).parent
SOURCE = """
#include "_doubles.h"
#include "_runs.h"
#include "_tiles.h"
void *used[] = {best_simd_level, add_gaps, bits_within, scan_tiles};
"""
# An instruction of the tiles, the sums in float64 and the runs.
X86 = [r"vfmadd\w+ps.*ymm", r"vfmadd\w+ps.*zmm", r"vsubpd.*ymm", "pmovmskb"]
ARM = [r"fmla.*4s", r"fsub.*2d", r"fcmge.*4s"]


@pytest.mark.skipif("EXPECTED_SIMD_LEVEL" not in os.environ, reason="for an emulated platform")
def test_the_processor_is_recognised():
    assert int(os.environ["EXPECTED_SIMD_LEVEL"]) == SIMD_LEVEL


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
@pytest.mark.skipif(not (HEADERS / "_tiles.h").exists(), reason="a wheel has no headers")
@pytest.mark.parametrize(
    ("target", "instructions"),
    [("x86_64-w64-mingw32", X86), ("aarch64-linux-gnu", ARM)],
)
def test_clang_emits_vector_instructions(target, instructions):
    options = [f"-I{HEADERS}", "-O3", "-ffreestanding", "-Werror=implicit", "-S", "-xc", "-", "-o-"]
    done = subprocess.run(
        ["clang", f"--target={target}", *options], input=SOURCE, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert [wanted for wanted in instructions if not re.search(wanted, done.stdout)] == []
