"""The one trainer of every network. This is the only module that imports JAX."""

import os
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from platformdirs import user_cache_path

from icurisk.arrays import Floats, Ints
from icurisk.models.network.architecture import Architecture, Array, Dropout, Weights
from icurisk.models.network.losses import Loss
from icurisk.models.network.schedule import Schedule

# Networks run side by side, so splitting one network's step between cores only adds waiting.
_COMPILER_OPTIONS: dict[str, Any] = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}
_MIN_ROWS = 8192
_MIN_STEPS = 1024

_compiling: dict[object, threading.Lock] = {}
_executables: dict[object, Any] = {}


@dataclass(frozen=True)
class _Program:
    """What compiled code depends on, besides shapes. All else is passed to it as a value."""

    architecture: Architecture
    loss: Loss
    optimiser: str
    drops: bool
    decays: bool
    averages: bool
    anneals: bool


def train(
    architecture: Architecture,
    loss: Loss,
    values: Floats,
    targets: Floats | Ints,
    schedule: Schedule,
    rng: np.random.Generator,
    start: Weights | None = None,
    lowest: Floats | None = None,
) -> Weights:
    """Train one network in single precision, from `start` or else from random weights.

    All steps run in one compiled loop, outside the interpreter lock. In full batches, `loss`
    must be a mean over rows. The last array of weights never falls below `lowest`.
    """
    rows = len(values)
    weights = architecture.initial(rng, values.shape[1]) if start is None else start
    if schedule.batch_size is None:
        capacity, batches = _size_class(rows, per_doubling=4), None
    else:
        capacity = max(_size_class(rows), _MIN_ROWS)
        batches = _batches(rows, schedule.steps, schedule.batch_size, rng)
    program = _Program(
        architecture,
        loss,
        schedule.optimiser,
        drops=schedule.drop_rate > 0,
        decays=schedule.weight_decay > 0,
        averages=schedule.averaging > 0,
        anneals=schedule.anneal,
    )
    numbers = {
        "rows": np.int32(rows),
        "steps": np.int32(schedule.steps),
        "averaged": np.int32(max(1, round(schedule.averaging * schedule.steps))),
        "seed": rng.integers(2**32, dtype=np.uint32),
        **{
            name: np.float32(getattr(schedule, name))
            for name in ("learning_rate", "momentum", "weight_decay", "drop_rate")
        },
    }
    arguments = (
        [np.asarray(array, np.float32) for array in weights],
        _padded(values, capacity),
        _padded(np.asarray(targets, np.float32).reshape(rows, -1), capacity),
        batches,
        numbers,
        None if lowest is None else np.asarray(lowest, np.float32),
    )
    return [np.array(array) for array in _compiled(program, arguments)(*arguments)]


def _size_class(size: int, per_doubling: int = 1) -> int:
    """`size` rounded up to one of a few, so that folds of unequal size share compiled code."""
    unit = max(1, 2 ** (size.bit_length() - 1) // per_doubling)
    return int(-(-size // unit) * unit)


def _padded(table: Floats, capacity: int) -> Floats:
    padded = np.zeros((capacity, table.shape[1]), np.float32)
    padded[: len(table)] = table
    return padded


def _batches(rows: int, steps: int, size: int, rng: np.random.Generator) -> Ints:
    """The rows of each step: one shuffled pass after another, cut into equal batches."""
    passes = np.tile(np.arange(rows), (-(-steps * size // rows), 1))
    rng.permuted(passes, axis=1, out=passes)
    batches = np.zeros((max(_size_class(steps), _MIN_STEPS), size), np.uint32)
    batches[:steps] = passes.ravel()[: steps * size].reshape(steps, size)
    return batches


@cache
def _device() -> Any:
    """The processor, even beside a GPU. Also keeps compiled code on disk, where that is allowed."""
    config: Any = jax.config
    if config.jax_compilation_cache_dir is None:
        with suppress(OSError):
            folder = user_cache_path("icurisk") / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                config.update("jax_compilation_cache_dir", str(folder))
                config.update("jax_persistent_cache_min_compile_time_secs", 0)
                # A full disk or a damaged entry only costs a compilation.
                warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation")
    return jax.devices("cpu")[0]


def _compiled(program: _Program, arguments: tuple[Any, ...]) -> Any:
    """Threads that want the same code wait for one compilation."""
    key = (program, *(np.shape(leaf) for leaf in jax.tree.leaves(arguments)))
    with _compiling.setdefault(key, threading.Lock()):
        if key not in _executables:
            with jax.default_device(_device()):
                lowered = jax.jit(partial(_gradient_descent, program)).lower(*arguments)
                _executables[key] = lowered.compile(_COMPILER_OPTIONS)
    return _executables[key]


def _gradient_descent(
    program: _Program,
    start: Weights,
    values: Array,
    targets: Array,
    batches: Array | None,
    numbers: dict[str, Array],
    lowest: Array | None,
) -> Weights:
    steps = numbers["steps"]
    adam = program.optimiser == "adam"
    direction = optax.scale_by_adam() if adam else optax.trace(numbers["momentum"])

    def objective(weights: Weights, step: Array) -> Array:
        drop = _dropout(numbers["drop_rate"] if program.drops else None, numbers["seed"], step)
        if batches is not None:
            batch, wanted = (
                table.at[batches[step]].get(mode="promise_in_bounds") for table in (values, targets)
            )
            outputs = program.architecture.forward(jnp, weights, batch, drop)
            return program.loss(jnp, outputs, wanted)
        # Rows of padding pass no gradient, and the mean is corrected for their number.
        outputs = program.architecture.forward(jnp, weights, values, drop)
        real = jnp.arange(len(values))[:, None] < numbers["rows"]
        outputs = jnp.where(real, outputs, jax.lax.stop_gradient(outputs))
        return program.loss(jnp, outputs, targets) * len(values) / numbers["rows"]

    def advance(step: Array, state: tuple[Weights, Any, Weights]) -> tuple[Weights, Any, Weights]:
        weights, memory, mean = state
        moves, memory = direction.update(jax.grad(objective)(weights, step), memory)
        rate = numbers["learning_rate"]
        if program.anneals:
            rate *= (1 + jnp.cos(jnp.pi * step / steps)) / 2
        if program.decays:
            moves = [
                move + numbers["weight_decay"] * array if array.ndim > 1 else move
                for move, array in zip(moves, weights, strict=True)
            ]
        weights = [array - rate * move for array, move in zip(weights, moves, strict=True)]
        if lowest is not None:
            weights[-1] = jnp.maximum(weights[-1], lowest)
        if program.averages:
            share = 1 / jnp.maximum(step + 1 - (steps - numbers["averaged"]), 1)
            mean = [old + share * (new - old) for old, new in zip(mean, weights, strict=True)]
        return weights, memory, mean

    first = (start, direction.init(start), start if program.averages else [])
    last: tuple[Weights, Any, Weights] = jax.lax.fori_loop(0, steps, advance, first)
    return last[2] if program.averages else last[0]


def _dropout(usual_rate: Array | None, seed: Array, step: Array) -> Dropout:
    """Masks from a hash of the unit's place: JAX's own generator would cost more than the step."""
    calls = count()

    def drop(units: Array, rate: float | None = None) -> Array:
        chosen = usual_rate if rate is None else rate
        if chosen is None:
            return units
        offset = _hashed(_hashed(seed + step.astype(jnp.uint32)) + jnp.uint32(next(calls)))
        places = jnp.arange(units.size, dtype=jnp.uint32).reshape(units.shape)
        kept = _hashed(places + offset) >= jnp.asarray(chosen * 2.0**32).astype(jnp.uint32)
        return jnp.where(kept, units * (1 / (1 - chosen)), 0)

    return drop


def _hashed(bits: Array) -> Array:
    """The 32-bit finaliser of MurmurHash3."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
