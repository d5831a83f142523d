"""What the scripts in this folder share: a clean copy of the project, and things to install."""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import rattler
import tomli

ROOT = Path(__file__).resolve().parent.parent
PYPROJECT = tomli.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command: object, **options: Any) -> subprocess.CompletedProcess[Any]:
    """Show and run a command. If it fails, so does the script."""
    words = [str(word) for word in command]
    print(f"+ {shlex.join(words)}\n".replace(f"{ROOT}/", ""), end="", flush=True)
    done = subprocess.run(words, **options)
    if done.returncode:
        raise SystemExit(f"{Path(words[0]).name} ended with status {done.returncode}.")
    return done


def fresh_copy(name: str) -> Path:
    """Empty ``build/name``, and copy the project to a folder in it, without what was built."""
    folder = ROOT / "build" / name
    shutil.rmtree(folder, ignore_errors=True)
    built = ".*", "build", "dist", "_build", "__pycache__", "*.egg-info", "*.c", "*.so", "*.pyd"
    return shutil.copytree(ROOT, folder / "project", ignore=shutil.ignore_patterns(*built))


def install_python(prefix: Path, version: str, platform: str | None = None) -> None:
    """Unpack conda-forge's CPython, for this machine or for another conda platform."""
    target = rattler.Platform(platform) if platform else rattler.Platform.current()

    async def install() -> None:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"python {version}", r'python_abi[build="^.*cp\d+$"]'],  # not free-threaded
            platforms=[target, "noarch"],
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, prefix, platform=target, show_progress=False)

    asyncio.run(install())


def install_debian(packages: list[str]) -> None:
    """Install Debian's or Ubuntu's packages, unless they are there."""
    if not shutil.which("apt-get"):
        raise SystemExit(f"This needs Debian or Ubuntu, for the packages {' '.join(packages)}.")
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", *packages]
    states = subprocess.run(query, capture_output=True, text=True).stdout.split()
    if states.count("installed") < len(packages):
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *packages)
