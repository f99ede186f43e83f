"""Running Python in a process of its own."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*arguments, cwd=None, check=True, timeout=240, **environment):
    command, environment = [sys.executable, *map(str, arguments)], {**os.environ, **environment}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_example(path, *arguments, monkeypatch, capsys):
    """In this process, which has the kernels compiled already. Returns what it printed."""
    script = ROOT / "examples" / path
    monkeypatch.setattr(sys, "argv", [str(script), *map(str, arguments)])
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(str(script), run_name="__main__")
    return capsys.readouterr().out
