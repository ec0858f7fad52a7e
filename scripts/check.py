"""Set up `.venv` with the pinned versions, then lint, type-check and test. Needs only Python.

Arguments go to pytest: `python scripts/check.py tests/scores -x`.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def environment(name: str) -> Path:
    """The folder of a virtual environment's programs. It is created if need be."""
    tools = ROOT / name / ("Scripts" if os.name == "nt" else "bin")
    if not tools.exists():
        venv.create(tools.parent, with_pip=True)
    return tools


def run(tool: Path, *arguments: str) -> None:
    print("$", tool.name, *arguments, flush=True)
    status = subprocess.run([tool, *arguments], cwd=ROOT, check=False).returncode
    if status:
        sys.exit(status)


if __name__ == "__main__":
    tools = environment(".venv")
    run(
        tools / "python", "-m", "pip", "install", "--quiet", "-r", "requirements-dev.txt", "-e", "."
    )
    run(tools / "ruff", "check")
    run(tools / "ruff", "format", "--check")
    run(tools / "mypy")
    run(tools / "lint-imports")
    run(tools / "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])
