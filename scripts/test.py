"""Install Wenmai and its development tools in .venv, then run every check. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
STEPS = [
    ["pip", "install", "--quiet", "--editable", ".[dev]"],
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["lint-imports"],
    ["mypy"],
    ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:]],
]

if __name__ == "__main__":
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    for program, *arguments in STEPS:
        print("+", program, *arguments, flush=True)
        if status := subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT, check=False).returncode:
            sys.exit(status)
