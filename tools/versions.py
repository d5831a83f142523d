"""Run the tests on the oldest versions that pyproject.toml allows, or on the newest Python.

python tools/versions.py {oldest,newest} [PYTEST_ARGUMENT ...]
"""

import os
import sys
from pathlib import Path

from environments import PYPROJECT, UV, fresh_copy, install_python, run

PROJECT = PYPROJECT["project"]


def pin_oldest(python: Path) -> list[str]:
    """Options that hold each requirement with a lower bound to its first release."""
    declared = PYPROJECT["build-system"]["requires"] + PROJECT["dependencies"]
    declared += PROJECT["optional-dependencies"]["test"]
    Path("../bounded.txt").write_text("\n".join(line for line in declared if ">=" in line))
    lowest = ["--no-deps", "--resolution", "lowest", "--output-file", "../pins.txt"]
    run(*UV, "pip", "compile", "--python", python, *lowest, "../bounded.txt")
    return ["--constraint", "../pins.txt", "--build-constraint", "../pins.txt"]


def main(which: str, *arguments: str) -> None:
    allowed = PROJECT["requires-python"]
    version = {"oldest": allowed.removeprefix(">=") + ".*", "newest": allowed}[which]
    os.chdir(fresh_copy(which))
    prefix = Path("../python").resolve()
    install_python(prefix, version)
    python = prefix / "bin/python"
    pins = pin_oldest(python) if which == "oldest" else []
    run(*UV, "pip", "install", "--python", python, *pins, "--editable", ".[test]")
    run(python, "-c", "import sklearn; sklearn.show_versions()")
    run(python, "-m", "pytest", *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
