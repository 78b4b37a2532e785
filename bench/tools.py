"""The contenders' programs. Peers are installed into the user's cache folder when a row first needs them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent / "peers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "restow-bench"

Command = list[str]


def install(package: str, steps: Callable[[Path], list[Command]]) -> Path | None:
    """The folder that holds a package, or None with a note if it cannot be installed."""
    folder = CACHE / package
    if not (folder / "installed").exists():
        shutil.rmtree(folder, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        try:
            for step in steps(folder):
                subprocess.run(step, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"  skipped: {package} cannot be installed ({error})")
            return None
        (folder / "installed").touch()
    return folder


def from_conda_forge(name: str, version: str, program: str) -> Command | None:
    create = ["micromamba", "create", "--yes", "--channel", "conda-forge", f"{name}={version}", "--prefix"]
    folder = install(f"{name}@{version}", lambda folder: [[*create, str(folder)]])
    return [str(folder / "bin" / program)] if folder else None


class Tools:
    def __init__(self, restow: Path) -> None:
        self.restow = [str(restow)]

    @cached_property
    def gray_matter(self) -> Command | None:
        package = "gray-matter@4.0.3"
        folder = install(package, lambda folder: [["npm", "install", "--prefix", str(folder), package]])
        script = str(SCRIPTS / "with_gray_matter.cjs")
        return ["env", f"NODE_PATH={folder / 'node_modules'}", "node", script] if folder else None

    @cached_property
    def python_frontmatter(self) -> Command | None:
        package = "python-frontmatter==1.3.0"
        folder = install(
            package,
            lambda folder: [[sys.executable, "-m", "venv", str(folder)], [str(folder / "bin/pip"), "install", package]],
        )
        return [str(folder / "bin/python"), str(SCRIPTS / "with_frontmatter.py")] if folder else None

    @cached_property
    def yq(self) -> Command | None:
        return from_conda_forge("go-yq", "4.53.2", "yq")

    @cached_property
    def jq(self) -> Command | None:
        """A current jq where micromamba can install one, since it is much faster than 1.6."""
        if shutil.which("micromamba") or not shutil.which("jq"):
            return from_conda_forge("jq", "1.8", "jq")
        return ["jq"]
