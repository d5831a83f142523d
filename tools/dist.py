"""Build the sdist and a repaired wheel from it into ``dist``, and check both. It needs Linux."""

import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from environments import ROOT, UV, fresh_copy, run

PACKAGE = "sklearn_stability"


def files_in(project: Path, *folders: str) -> set[str]:
    paths = (path for folder in folders for path in (project / folder).rglob("*"))
    return {path.relative_to(project).as_posix() for path in paths if path.is_file()}


def require(expected: set[str], found: list[str], archive: Path) -> None:
    if missing := expected - set(found):
        raise SystemExit(f"{archive.name} lacks {', '.join(sorted(missing))}.")


def main() -> None:
    project, dist = fresh_copy("dist"), ROOT / "dist"
    sources = files_in(project, PACKAGE, "tests", "benchmarks", "examples", "tools")
    shutil.rmtree(dist, ignore_errors=True)
    # Without options, `build` makes the wheel from the sdist.
    run(sys.executable, "-m", "build", "--quiet", "--installer", "uv", "--outdir", dist, project)
    (sdist,), (raw,) = dist.glob("*.tar.gz"), dist.glob("*.whl")
    with_patchelf = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    repair = ["auditwheel", "repair", "--strip", "--wheel-dir", dist, raw]
    run(sys.executable, "-m", *repair, env=os.environ | with_patchelf)
    raw.unlink()
    (wheel,) = dist.glob("*.whl")

    run(sys.executable, "-m", "twine", "check", "--strict", sdist, wheel)
    with tarfile.open(sdist) as archive:
        require(sources, [name.partition("/")[2] for name in archive.getnames()], sdist)
    shipped = {name for name in sources if name.endswith((".py", ".pyi", "py.typed"))}
    with zipfile.ZipFile(wheel) as archive:
        require({name for name in shipped if name.startswith(PACKAGE)}, archive.namelist(), wheel)

    with TemporaryDirectory() as outside:
        python = Path(outside, "venv/bin/python")
        run(sys.executable, "-m", "venv", "--without-pip", python.parents[1])
        run(*UV, "pip", "install", "--python", python, f"{wheel}[demo]")
        readme = shutil.copy(project / "README.md", outside)
        run(python, "-I", "-m", "doctest", "--verbose", readme, cwd=outside)


if __name__ == "__main__":
    main()
