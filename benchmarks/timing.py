"""Timing a call or a whole process."""

import subprocess
import sys
import time

import psutil


def seconds(call, repeats=3):
    """The fastest of several runs: noise only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*arguments, folder=None):
    """Run Python with these arguments. Gives its output, wall seconds and peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    child = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    peak = 0
    while True:
        try:
            output, _ = child.communicate(timeout=0.05)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, _resident(child))
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return output, time.perf_counter() - start, peak / 1e6


def _resident(parent):
    try:
        return sum(p.memory_info().rss for p in [parent, *parent.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0
