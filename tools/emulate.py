"""Build and test for Windows under Wine, or for Arm under QEMU, on Linux x86-64.

    python tools/emulate.py {windows,arm} [PYTEST_ARGUMENT ...]

The other platform gets the versions of Python and of each library that run this script, and must
give the answers that they give here.
"""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn_stability._kernels._rows import SIMD_LEVEL

from environments import ROOT, UV, fresh_copy, install_debian, install_python, run

PYTHON = "{}.{}".format(*sys.version_info)
TESTS = ["tests/kernels", "tests/stored", "tests/platforms"]


@dataclass
class Target:
    debian: str
    conda_platform: str
    wheels: str
    triple: str
    flags: str
    suffix: str
    python: str
    variables: dict[str, str]
    simd_level: int


# The commands run in the copy of the project. The platform's Python lies beside it.
TARGETS = {
    "windows": Target(
        debian="clang lld gcc-mingw-w64-x86-64-win32 wine wine64",
        conda_platform="win-64",
        wheels="--python-platform x86_64-pc-windows-msvc --target ../python/Lib/site-packages",
        triple="x86_64-w64-mingw32",
        flags="-DMS_WIN64 -static-libgcc -I../python/include -L../python/libs -lpython{}{}".format(
            *sys.version_info
        ),
        suffix=".pyd",
        python="wine ../python/python.exe",
        variables={
            "WINEDEBUG": "-all",
            # NumPy calls functions that Wine's own C runtime lacks. No .NET or HTML is needed.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
        },
        simd_level=SIMD_LEVEL,
    ),
    "arm": Target(
        debian="clang lld qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
        " libstdc++6-arm64-cross",
        conda_platform="linux-aarch64",
        # Compiling to bytecode is slow under QEMU, so it is done here.
        wheels="--python-platform aarch64-manylinux_2_28 --compile-bytecode"
        f" --target ../python/lib/python{PYTHON}/site-packages",
        triple="aarch64-linux-gnu",
        flags=f"-fPIC -I../python/include/python{PYTHON}",
        suffix=".so",
        # The default processor has features that take long to emulate.
        python="qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu ../python/bin/python",
        variables={},
        simd_level=1,
    ),
}


def install_libraries(target: Target) -> None:
    listed = run(*UV[:-1], "pip", "freeze", "--exclude-editable", capture_output=True)
    Path("../versions.txt").write_bytes(listed.stdout)
    wanted = "--requirement pyproject.toml --extra test --constraint ../versions.txt --no-build"
    run(*UV, "pip", "install", *wanted.split(), *target.wheels.split())


def build_kernels(target: Target) -> None:
    setup = runpy.run_path("setup.py")
    flags = [*setup["FLAGS"], f"-I{setup['KERNELS']}", "-DNDEBUG", "-shared", "-fuse-ld=lld"]
    # Debian names MinGW's folder in a way that clang 14 does not look for.
    flags += [f"-L{folder}" for folder in Path("/usr/lib/gcc", target.triple).glob("*")]
    flags += [f"--target={target.triple}", *target.flags.split()]

    def build(source: Path) -> None:
        run("clang", *flags, source, "-o", source.with_suffix(target.suffix))

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(build, [Path(kernel.sources[0]) for kernel in setup["extensions"]()]))


def main(name: str, *arguments: str) -> None:
    target = TARGETS[name]
    install_debian(target.debian.split())
    os.chdir(fresh_copy(name))
    install_python(Path("../python").resolve(), f"{PYTHON}.*", target.conda_platform)
    install_libraries(target)
    build_kernels(target)
    run(sys.executable, ROOT / "tests/platforms/test_entry_points.py", "../native.pickle")
    expected = {"NATIVE_ANSWERS": "../native.pickle", "EXPECTED_SIMD_LEVEL": str(target.simd_level)}
    tests = [*target.python.split(), "-m", "pytest", "--capture=sys", *TESTS, *arguments]
    # Under Wine, Python starts only if its standard streams are pipes.
    piped = ["bash", "-o", "pipefail", "-c", 'echo | "$@" 2>&1 | cat', "bash"]
    # Wine's folder links to the root, where a tool that searches the checkout would get lost.
    with TemporaryDirectory(ignore_cleanup_errors=True) as wine:
        run(*piped, *tests, env=os.environ | target.variables | expected | {"WINEPREFIX": wine})


if __name__ == "__main__":
    main(*sys.argv[1:])
