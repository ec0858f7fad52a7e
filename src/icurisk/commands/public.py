"""The commands, in the order of `icurisk --help`. `scripts/make_stubs.py` writes their stub."""

# ruff: noqa: I001, F401
from icurisk.commands.declaration import COMMANDS
from icurisk.commands.demo import demo
from icurisk.commands.fetch import fetch
from icurisk.commands.simulate import simulate
from icurisk.commands.draft_mapping import draft_mapping
from icurisk.commands.features import features
from icurisk.commands.train import train
from icurisk.commands.predict import predict
from icurisk.commands.evaluate import evaluate
from icurisk.commands.compare import compare
from icurisk.commands.score import score
from icurisk.commands.explain import explain
from icurisk.commands.ward import ward
from icurisk.commands.recalibrate import recalibrate
from icurisk.commands.audit import audit
from icurisk.commands.grid import grid
from icurisk.commands.reproduce import reproduce
