"""The compiled loop that takes every summary of a stay while its readings are in the cache.

Readings are also binned into equal steps, so that charting frequency matters less. Numba renews a
function's stored code only when its own file changes, so other modules' data come as arguments.
"""

from typing import Any, NamedTuple

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.compiling import compiled

STEPS = 48
LOOK_BACK_HOURS = 24.0

KINDS = ("bedside", "lab", "body", "support", "urine", "organ")
_BEDSIDE, _, _, _SUPPORT, _URINE, _ORGAN = range(len(KINDS))
WAYS = ("charted", "ratio", "rounded ratio", "difference", "unventilated", "ventilated")
"""How a signal's readings come from those of its lead and its partner."""
_CHARTED, _RATIO, _ROUNDED_RATIO, _DIFFERENCE, _UNVENTILATED, _VENTILATED = range(len(WAYS))

_PARTS = 8
_PART_STEPS = STEPS // _PARTS
NAMES = (
    *(f"part{number + 1}" for number in range(_PARTS)),
    *("mean", "min", "max", "first", "last", "change", "sd", "recent_mean", "before", "coverage"),
    *("early_mean", "late_mean", "late_min", "late_max", "late_sd", "late_trend"),
    *("q25", "q75", "jitter", "skew", "persistence", "share", "start", "end"),
    *("rate", "early_rate", "late_rate", "rate_per_kg", "late_rate_per_kg"),
)
_SUMMARIES = np.dtype([("parts", float, (_PARTS,)), *((name, float) for name in NAMES[_PARTS:])])

_GCS, _OXYGEN, _PLATELETS, _BILIRUBIN, _BUN, _PRESSURE, _LACTATE = range(7)
_FAILED = 2
# The challenge charts ventilation about every four hours, and never charts its end.
_SUPPORT_HOLDS_HOURS = 6.0
_DEFAULT_KG = 80.0
_LARGEST = 1e30
_LANES, _LONGEST_PIECE = 8, 128


class Plan(NamedTuple):
    """What to do with each signal. The organs come last; -1 is a signal that is not there."""

    kinds: Ints
    ways: Ints
    leads: Ints
    partners: Ints
    within_hours: Floats
    """How much older than the lead's reading the partner's may be."""
    weight: int
    ventilator: int
    scaled: Ints
    """The signal of each scale of organ failure. The last is urine."""
    scales: Floats
    """For each scale its values and their points, with the last of them repeated to fill a row."""
    urine_hours: float
    columns: Ints
    """For each column, its signal x the number of `NAMES` + its summary."""


def summarise_stays(
    starts: Ints, times: Floats, values: Floats, plan: Plan, hours: float
) -> tuple[Floats, Bools]:
    """Stays by columns, and by signals whether it has any. `starts` bounds the runs of readings."""
    signals = len(plan.kinds)
    stays = (len(starts) - 1) // signals
    out, charted = (
        np.empty((stays, len(plan.columns)), np.float32),
        np.zeros((stays, signals), bool),
    )
    found, room = np.empty(signals, _SUMMARIES), np.empty((4, np.diff(starts).max(initial=STEPS)))
    _each_stay(starts, times, values, plan, hours, found, found.view(float), room, out, charted)
    return out, charted


@compiled
def _each_stay(
    starts: Ints,
    all_times: Floats,
    all_values: Floats,
    plan: Plan,
    hours: float,
    found: Any,
    numbers: Floats,
    room: Floats,
    out: Floats,
    charted: Bools,
) -> None:
    """`numbers` is `found` as one row."""
    signals = len(found)
    # One more row, which stays empty, for a signal that is not there.
    counts, totals = np.empty((signals + 1, STEPS)), np.empty((signals + 1, STEPS))
    steps, points = np.empty((3, STEPS)), np.empty((len(plan.scaled), STEPS))
    first_organ = 0
    while plan.kinds[first_organ] != _ORGAN:
        first_organ += 1
    scores = np.empty((signals - first_organ, STEPS))
    for stay in range(len(out)):
        numbers.fill(np.nan)
        counts.fill(0)
        totals.fill(0)
        runs = starts[stay * signals :]
        for signal in range(first_organ):
            times, values = room[0], room[1]
            count = _readings(runs, all_times, all_values, plan, signal, times, values)
            charted[stay, signal] = count > 0
            own, kind = found[signal], plan.kinds[signal]
            start, end = _count_before(times, count, 0.0), _count_until(times, count, hours)
            if start and times[start - 1] >= -LOOK_BACK_HOURS:
                own["before"] = values[start - 1]
            times, values = times[start:end], values[start:end]
            # Unlike a count, this has a ceiling, however often a monitor is read.
            own["coverage"] = _bin(times, values, hours, counts[signal], totals[signal]) / STEPS
            if end > start:
                _levels(times, values, hours, room[2], room[3], own)
            if end > start and kind in (_BEDSIDE, _URINE):
                _spread(values, room[2], own)
                _trajectory(counts[signal], totals[signal], steps, own)
            elif kind == _SUPPORT:
                _support(counts[signal], totals[signal], hours, steps[0], own)
        urine, kg = plan.scaled[-1], found[plan.weight]["first"]
        if urine >= 0:
            kg = _DEFAULT_KG if plan.weight < 0 or np.isnan(kg) else kg
            _urine(counts[urine], totals[urine], hours, kg, steps[0], found[urine])
        _organ_scores(counts, totals, plan, hours, steps, points, scores)
        for organ in range(len(scores)):
            _organ(scores[organ], found[first_organ + organ])
        for column, place in enumerate(plan.columns):
            out[stay, column] = _clipped(numbers[place])


@compiled
def _readings(
    runs: Ints, times: Floats, values: Floats, plan: Plan, signal: int, when: Floats, what: Floats
) -> int:
    """Put one stay's readings of a signal in `when` and `what`, and give their number."""
    way, lead, partner = plan.ways[signal], plan.leads[signal], plan.partners[signal]
    first, stop, count = runs[partner], runs[partner + 1], 0
    if way in (_UNVENTILATED, _VENTILATED):
        ventilated = False
        for at in range(first, stop):
            ventilated |= values[at] > 0 and times[at] >= 0
        if ventilated != (way == _VENTILATED):
            return 0
    later = first
    for at in range(runs[lead], runs[lead + 1]):
        value = values[at]
        if _RATIO <= way <= _DIFFERENCE:
            while later < stop and times[later] <= times[at]:
                later += 1
            if later == first or times[at] - times[later - 1] > plan.within_hours[signal]:
                continue
            value = value - values[later - 1] if way == _DIFFERENCE else value / values[later - 1]
            if way == _ROUNDED_RATIO:  # Or 55 / 0.55 would fall just short of a cut-off at 100.
                value = np.rint(value * 1e6) / 1e6
        when[count], what[count] = times[at], _clipped(value)
        count += 1
    return count


@compiled
def _clipped(value: float) -> float:
    return _LARGEST if value > _LARGEST else -_LARGEST if value < -_LARGEST else value


@compiled
def _count_before(times: Floats, count: int, hour: float) -> int:
    before = 0
    while before < count and times[before] < hour:
        before += 1
    return before


@compiled
def _count_until(times: Floats, count: int, hour: float) -> int:
    while count and times[count - 1] > hour:
        count -= 1
    return count


@compiled
def _bin(times: Floats, values: Floats, hours: float, counts: Floats, totals: Floats) -> int:
    """Add each reading to its step. Gives the number of steps that have any."""
    filled = 0
    for at in range(len(times)):
        step = min(int(times[at] * (STEPS / hours)), STEPS - 1)
        filled += counts[step] == 0
        counts[step] += 1
        totals[step] += values[at]
    return filled


@compiled
def _levels(
    times: Floats, values: Floats, hours: float, weights: Floats, spare: Floats, own: Any
) -> None:
    count = len(values)
    own["first"], own["last"] = values[0], values[-1]
    if count > 1:
        own["change"] = values[-1] - values[0]
    own["mean"], own["sd"], own["min"], own["max"] = _moments(values, spare)
    early = _count_until(times, count, hours / 2)
    if early < count:
        late = _moments(values[early:], spare)
        own["late_mean"], own["late_sd"], own["late_min"], own["late_max"] = late
    for at in range(count):
        weights[at] = np.exp(times[at] * (8 / hours))
        spare[at] = values[at] * weights[at]
    own["recent_mean"] = _run_sum(spare, count) / _run_sum(weights, count)


@compiled
def _moments(values: Floats, spare: Floats) -> tuple[float, float, float, float]:
    """The mean, the sample standard deviation, the least and the most."""
    count, least, most = len(values), values[0], values[0]
    mean = _run_sum(values, count) / count
    for at in range(count):
        spare[at] = (values[at] - mean) * (values[at] - mean)
        least, most = min(least, values[at]), max(most, values[at])
    return mean, np.sqrt(_run_sum(spare, count) / (count - 1)), least, most


@compiled
def _spread(values: Floats, spare: Floats, own: Any) -> None:
    count = len(values)
    for at in range(count):
        spare[at] = abs(values[at] - values[max(at - 1, 0)])
    own["jitter"] = _run_sum(spare, count) / count
    own["q25"], own["q75"] = _quantile(values, spare, 0.25), _quantile(values, spare, 0.75)


@compiled
def _quantile(values: Floats, spare: Floats, share: float) -> float:
    """Interpolated linearly. The search keeps only the side of a pivot that holds the answer."""
    position = (len(values) - 1) * share
    rank, left, above = int(position), values, np.inf
    while True:
        pivot, lower, higher = left[len(left) // 2], 0, 0
        for value in left:
            lower += value < pivot
            higher += value > pivot
        if lower <= rank < len(left) - higher:
            break
        low, kept = rank < lower, 0
        for value in left:
            spare[kept] = value
            kept += (low & (value < pivot)) | (~low & (value > pivot))
        above, rank = (pivot, rank) if low else (above, rank - (len(left) - higher))
        left = spare[:kept]
    if position == int(position) or rank + 1 < len(left) - higher:
        return float(pivot)
    for value in left:
        above = min(above, value if value > pivot else above)
    return float(pivot + (above - pivot) * (position - int(position)))


@compiled
def _trajectory(counts: Floats, totals: Floats, steps: Floats, own: Any) -> None:
    """With skewness, and the correlation of each step with the next. A constant has neither."""
    centred, products, filled, latest = steps[0], steps[1], steps[2], np.nan
    for step in range(STEPS):
        centred[step] = totals[step] / counts[step]
        latest = filled[step] = centred[step] if counts[step] else latest
    _by_part(filled, own)
    late = _average(filled[STEPS * 7 // 8 :])
    own["late_trend"] = late - _average(filled[STEPS // 2 : STEPS * 3 // 4])
    level = _average(centred)
    for step in range(STEPS):
        centred[step] -= level
        products[step] = centred[step] * centred[step]
    variance = _average(products)
    # Rounding leaves a constant series a tiny variance, which must count as none.
    if variance > 1e-18 * (level * level) + 1e-100:
        for step in range(STEPS):
            products[step] *= centred[step]
        own["skew"] = _average(products) / variance**1.5
        for step in range(1, STEPS):
            products[step] = centred[step] * centred[step - 1]
        own["persistence"] = _average(products[1:]) / variance


@compiled
def _by_part(steps: Floats, own: Any) -> None:
    for part in range(_PARTS):
        own["parts"][part] = _average(steps[part * _PART_STEPS : (part + 1) * _PART_STEPS])


@compiled
def _support(counts: Floats, totals: Floats, hours: float, in_use: Floats, own: Any) -> None:
    """When it began and ended, as shares of the window."""
    _set_in_use(counts, totals, hours, in_use)
    _by_part(in_use, own)
    own["share"] = _average(in_use)
    for step in range(STEPS):
        if in_use[step]:
            own["end"] = (step + 1) / STEPS
            if np.isnan(own["start"]):
                own["start"] = step / STEPS


@compiled
def _set_in_use(counts: Floats, totals: Floats, hours: float, in_use: Floats) -> None:
    """1 while a support is on: from a positive reading until a zero, for six hours at most."""
    latest = 0
    for step in range(STEPS):
        latest = step if counts[step] else latest
        fresh = (step - latest) * (hours / STEPS) < _SUPPORT_HOLDS_HOURS
        in_use[step] = fresh and totals[latest] > 0


@compiled
def _urine(
    counts: Floats, totals: Floats, hours: float, kg: float, rates: Floats, own: Any
) -> None:
    """Millilitres an hour, net of irrigant and never negative."""
    _set_rates(counts, totals, hours, hours, rates)
    own["rate"], own["rate_per_kg"] = rates[-1], rates[-1] / kg
    _set_rates(counts, totals, hours, hours / 2, rates)
    own["early_rate"] = rates[STEPS // 2 - 1]
    own["late_rate"], own["late_rate_per_kg"] = rates[-1], rates[-1] / kg
    _set_rates(counts, totals, hours, hours / _PARTS, rates)
    for part in range(_PARTS):
        own["parts"][part] = rates[(part + 1) * _PART_STEPS - 1]
    # Irrigant can be subtracted from a total, but not from single urine readings.
    if own["min"] < 0:
        own["q25"] = own["q75"] = own["max"] = own["recent_mean"] = np.nan
        own["skew"] = own["persistence"] = np.nan


@compiled
def _set_rates(counts: Floats, totals: Floats, hours: float, span: float, rates: Floats) -> None:
    """The amount an hour over the span before each step's end; NaN until the first reading."""
    steps = int(min(max(np.rint(span * STEPS / hours), 1), STEPS))
    amount, earlier, begun = 0.0, 0.0, False
    for step in range(STEPS):
        amount += totals[step]
        earlier += totals[step - steps] if step >= steps else 0.0
        begun |= counts[step] > 0
        covered = min(step + 1, steps) * (hours / STEPS)
        rates[step] = max(amount - earlier, 0.0) / covered if begun else np.nan


@compiled
def _organ_scores(
    counts: Floats,
    totals: Floats,
    plan: Plan,
    hours: float,
    steps: Floats,
    points: Floats,
    scores: Floats,
) -> None:
    """`ORGANS` by steps. An unmeasured item is normal; with no item, there is no score."""
    ventilated, urine, begun = steps[0], steps[1], STEPS
    for item in range(len(points) - 1):
        signal, latest = plan.scaled[item], 0.0
        for step in range(STEPS):
            if counts[signal, step]:
                latest = _points(totals[signal, step] / counts[signal, step], plan.scales, item)
                begun = min(begun, step)
            points[item, step] = latest
    _set_in_use(counts[plan.ventilator], totals[plan.ventilator], hours, ventilated)
    _set_rates(counts[plan.scaled[-1]], totals[plan.scaled[-1]], hours, plan.urine_hours, urine)
    scores.fill(np.nan)
    for step in range(begun, STEPS):
        every, six, failed = 0.0, 0.0, 0
        for item in range(len(points) - 1):
            every += points[item, step]
        oliguria = 0.0 if np.isnan(urine[step]) else _points(urine[step], plan.scales, -1)
        lungs = points[_OXYGEN, step] + ventilated[step]
        kidneys = max(points[_BUN, step], oliguria)
        circulation = points[_PRESSURE, step] + points[_LACTATE, step]
        brain, blood, liver = points[_GCS, step], points[_PLATELETS, step], points[_BILIRUBIN, step]
        for score in (lungs, kidneys, circulation, brain, blood, liver):
            six += score
            failed += score > _FAILED
        physiology = every + oliguria + ventilated[step]
        for organ, score in enumerate(
            (six, float(failed), physiology, lungs, kidneys, circulation)
        ):
            scores[organ, step] = score


@compiled
def _points(value: float, scales: Floats, item: int) -> float:
    """Interpolated as by `numpy.interp`."""
    above = 0
    while above < scales.shape[2] and scales[item, 0, above] <= value:
        above += 1
    points: float = scales[item, 1, max(above - 1, 0)]
    if 0 < above < scales.shape[2]:
        low = scales[item, 0, above - 1]
        points += (scales[item, 1, above] - points) / (scales[item, 0, above] - low) * (value - low)
    return max(points, 0.0)


@compiled
def _organ(scores: Floats, own: Any) -> None:
    least = most = own["last"] = scores[-1]
    for score in scores:
        least, most = score if score < least else least, score if score > most else most
    own["mean"], own["min"], own["max"] = _average(scores), least, most
    own["early_mean"] = _average(scores[: STEPS // 2])
    own["late_mean"] = _average(scores[STEPS // 2 :])
    own["change"] = _average(scores[STEPS * 3 // 4 :]) - own["early_mean"]


@compiled
def _average(steps: Floats) -> float:
    """The mean of the steps that have a value."""
    count = 0
    for step in range(len(steps)):
        count += not np.isnan(steps[step])
    return _short_sum(steps) / count  # type: ignore[no-any-return]


# The sums below add in NumPy's order. Another order leaves a constant series another rounding
# error, such as a trend of 1e-15 in place of 0, and a stored model's trees may split on that.


@compiled
def _run_sum(values: Floats, count: int) -> float:
    """Of the first `count` values, as `numpy.add.reduceat` gives it: long runs go by halves."""
    if count - 1 <= _LONGEST_PIECE:
        return values[0] + _short_sum(values[1:count])  # type: ignore[no-any-return]
    ends, sums = np.empty(64, np.int64), np.empty(64)
    ends[0], start, depth = count, 1, 0
    total = 0.0
    while start < count:
        if ends[depth] - start > _LONGEST_PIECE:
            ends[depth + 1] = start + (ends[depth] - start) // 2 // _LANES * _LANES
            depth += 1
            continue
        total, start = _short_sum(values[start : ends[depth]]), ends[depth]
        while depth and ends[depth - 1] == start:
            total, depth = sums[depth] + total, depth - 1
        sums[depth], ends[depth] = total, ends[max(depth - 1, 0)]
    return values[0] + total  # type: ignore[no-any-return]


@compiled
def _short_sum(values: Floats) -> float:
    """Of those that are not NaN, as `numpy.sum` adds up to 128."""
    a = b = c = d = e = f = g = h = 0.0
    for row in range(len(values) // _LANES):
        at = row * _LANES
        a, b = a + _or_zero(values[at]), b + _or_zero(values[at + 1])
        c, d = c + _or_zero(values[at + 2]), d + _or_zero(values[at + 3])
        e, f = e + _or_zero(values[at + 4]), f + _or_zero(values[at + 5])
        g, h = g + _or_zero(values[at + 6]), h + _or_zero(values[at + 7])
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(len(values) // _LANES * _LANES, len(values)):
        total += _or_zero(values[at])
    return total


@compiled
def _or_zero(value: float) -> float:
    return 0.0 if np.isnan(value) else value
