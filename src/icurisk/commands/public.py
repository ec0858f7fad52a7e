"""The commands, by job. `scripts/make_stubs.py` writes their stub."""

from icurisk.commands.audit import audit
from icurisk.commands.compare import compare
from icurisk.commands.declaration import DECLARED
from icurisk.commands.demo import demo
from icurisk.commands.describe import describe
from icurisk.commands.draft_mapping import draft_mapping
from icurisk.commands.evaluate import evaluate
from icurisk.commands.explain import explain
from icurisk.commands.features import features
from icurisk.commands.fetch import fetch
from icurisk.commands.grid import grid
from icurisk.commands.predict import predict
from icurisk.commands.recalibrate import recalibrate
from icurisk.commands.reproduce import reproduce
from icurisk.commands.score import score
from icurisk.commands.simulate import simulate
from icurisk.commands.train import train
from icurisk.commands.ward import ward

JOBS = {
    job: [DECLARED[function.__name__] for function in functions]
    for job, functions in {
        "Try it": (demo, fetch, simulate),
        "Prepare data": (describe, draft_mapping, features),
        "Develop and validate a model": (train, compare, evaluate, recalibrate),
        "Use a model": (predict, explain, ward),
        "Score and benchmark units": (score, audit),
        "Repeat published studies": (reproduce, grid),
    }.items()
}
"""As `icurisk --help` shows them."""

COMMANDS = {command.name: command for commands in JOBS.values() for command in commands}
