"""The compiled loop that summarises the two days before any hour of any stay.

The window is cut into hours, counted back from its end. An hour holds the mean of its readings, or
else the reading before it, so a summary weighs time and not how often someone charted.
"""

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.compiling import compiled
from icurisk.feature_sets.hourly.summaries import SUMMARIES, WINDOW_HOURS

(_LATEST, _MEAN_6, _MEAN_24, _MEAN_48, _LEAST_24, _LEAST_48, _UPPER, _MOST, _RECOVERY) = range(9)
_RISE, _FIRST, _CHANGE, _FRESH, _PATTERN = range(9, 14)
_PARTS = 8

_CARRIED_HOURS = 24.0
# With no bedside entry for longer than this, the record has a hole, which no summary counts.
_SILENT_HOURS = 5.0
_FRESH_HOURS = 6.0
# When all data stops, the window ends so long after the last reading, but lags by a day at most.
_GRACE_HOURS, _LONGEST_LAG = 2.0, 24.0
_MOST_RECOVERY = 2.0


@compiled
def summarise(
    starts: Ints,
    times: Floats,
    values: Floats,
    bedside: Bools,
    channels: Ints,
    lasts: Floats,
    stays: Ints,
    hours: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Rows by channels by `SUMMARIES`; and for each row, its window's end and its silent hours.

    `starts` bounds each stay's run of each signal in `times`, and `values` has a row for each side.
    A channel is a signal, a side, whether a reading describes the time since the one before,
    whether readings are joined by lines, and whether it gets the summaries of `PATTERN`.
    """
    signals = len(bedside)
    out = np.full((len(stays), len(channels), len(SUMMARIES)), np.nan, dtype=np.float32)
    ends, silent = np.empty(len(stays)), np.zeros(len(stays))
    clock, cells, counts = np.empty(WINDOW_HOURS), np.empty(WINDOW_HOURS), np.empty(WINDOW_HOURS)
    newest = np.empty(WINDOW_HOURS, dtype=np.int64)
    for row in range(len(stays)):
        runs = starts[stays[row] * signals : (stays[row] + 1) * signals + 1]
        end = ends[row] = _window_end(runs, times, bedside, hours[row])
        size = min(WINDOW_HOURS, max(int(np.ceil(end)), 1))
        _set_clock(clock[:size], runs, times, bedside, end)
        for cell in range(size):
            silent[row] += _is_silent(clock[cell], end - cell)
        silent[row] += hours[row] - end
        for channel in range(len(channels)):
            signal, side, backwards, joined, pattern = channels[channel]
            first = runs[signal]
            count = np.searchsorted(times[first : runs[signal + 1]], end, side="right")
            if count == 0:
                continue
            when, value = times[first : first + count], values[side, first : first + count]
            found = out[row, channel]
            found[_FIRST], found[_CHANGE] = value[0], value[-1] - value[0]
            if pattern:
                when, value = _without_latest(when, value, end)
            if len(when) and when[-1] >= end - WINDOW_HOURS - _CARRIED_HOURS:
                _bin(cells[:size], counts, newest, when, value, end, backwards)
                _carry(found, cells[:size], counts, newest, when, value, end, clock, lasts[signal])
                if pattern:
                    _describe_pattern(found[_PATTERN:], cells[:size], counts[:size])
                    continue
                if joined:
                    _join(cells[:size], counts)
                _describe(found, cells[:size], _worst_at(when, value, len(when) - 1))
    return out, ends, silent


@compiled
def _window_end(runs: Ints, times: Floats, bedside: Bools, hour: float) -> float:
    latest, monitored = -np.inf, False
    for signal in range(len(bedside)):
        count = np.searchsorted(times[runs[signal] : runs[signal + 1]], hour, side="right")
        if count:
            latest = max(latest, times[runs[signal] + count - 1])
            monitored |= bedside[signal]
    return min(hour, max(latest + _GRACE_HOURS, hour - _LONGEST_LAG, 1.0)) if monitored else hour


@compiled
def _set_clock(clock: Floats, runs: Ints, times: Floats, bedside: Bools, end: float) -> None:
    """The time of the latest bedside entry at the end of each hour; NaN before the first."""
    clock[:] = np.nan
    for signal in range(len(bedside)):
        if bedside[signal]:
            when = times[runs[signal] : runs[signal + 1]]
            start = np.searchsorted(when, end - WINDOW_HOURS - _CARRIED_HOURS)
            for time in when[start : np.searchsorted(when, end, side="right")]:
                cell = min(int(end - time), len(clock) - 1)
                clock[cell] = np.fmax(clock[cell], time)
    for cell in range(len(clock) - 2, -1, -1):
        clock[cell] = np.fmax(clock[cell], clock[cell + 1])


@compiled
def _is_silent(clock: float, time: float) -> bool:
    return time - clock > _SILENT_HOURS


@compiled
def _worst_at(when: Floats, value: Floats, index: int) -> float:
    """Of readings at one time, such as line and cuff, the worst counts."""
    worst: float = value[index]
    while index > 0 and when[index - 1] == when[index]:
        index -= 1
        worst = max(worst, value[index])
    return worst


@compiled
def _without_latest(when: Floats, value: Floats, end: float) -> tuple[Floats, Floats]:
    """The latest reading repeats the one before, since a pattern could turn it the wrong way."""
    latest = np.searchsorted(when, when[-1])
    if latest == 0:
        return when[:0], value[:0]
    start = max(min(np.searchsorted(when, end - WINDOW_HOURS - _CARRIED_HOURS), latest) - 1, 0)
    earlier = value[start:].copy()
    earlier[latest - start :] = value[latest - 1]
    return when[start:], earlier


@compiled
def _bin(
    cells: Floats,
    counts: Floats,
    newest: Ints,
    when: Floats,
    value: Floats,
    end: float,
    backwards: int,
) -> None:
    """Each hour's total and count of readings, and the position of the newest up to its end."""
    size = len(cells)
    cells[:], counts[:], newest[:] = 0, 0, -1
    for index in range(np.searchsorted(when, end - WINDOW_HOURS - _CARRIED_HOURS), len(when)):
        cell = int(end - when[index])
        newest[min(cell, size - 1)] = index
        since = max(when[index - 1] if index else 0.0, when[index] - _CARRIED_HOURS)
        for covered in range(cell, min(size, max(cell + 1, int(end - since) * backwards))):
            cells[covered] += value[index]
            counts[covered] += 1
            newest[covered] = index
    for cell in range(size - 2, -1, -1):
        newest[cell] = max(newest[cell], newest[cell + 1])


@compiled
def _carry(
    found: Floats,
    cells: Floats,
    counts: Floats,
    newest: Ints,
    when: Floats,
    value: Floats,
    end: float,
    clock: Floats,
    lasts: float,
) -> None:
    """Turn the totals into each hour's value, and note the latest value and how fresh they are."""
    fresh, hours = 0, 0
    for cell in range(len(cells)):
        index, skipped = newest[cell], cell > 0 and _is_silent(clock[cell], end - cell)
        held = np.nan if index < 0 else _worst_at(when, value, index)
        if index >= 0 and clock[cell] - when[index] > lasts:
            held = 0.0
        if cell == 0:
            found[_LATEST] = held
        if counts[cell]:
            cells[cell] /= counts[cell]
        else:
            cells[cell] = np.nan if skipped else held
        if not skipped:
            hours += 1
            fresh += index >= 0 and abs(end - cell - when[index]) <= _FRESH_HOURS
    found[_FRESH] = fresh / hours


@compiled
def _join(cells: Floats, counts: Floats) -> None:
    """Interpolate between readings. A lab's old result would overstate what has since improved."""
    later = -1
    for cell in range(len(cells)):
        if counts[cell]:
            if later >= 0:
                step = (cells[later] - cells[cell]) / (cell - later)
                for between in range(later + 1, cell):
                    cells[between] += step * (cell - between)
            later = cell


@compiled
def _describe(found: Floats, cells: Floats, last_reading: float) -> None:
    total, count, least, most = 0.0, 0, np.inf, -np.inf
    for cell in range(WINDOW_HOURS):
        if cell < len(cells) and not np.isnan(cells[cell]):
            value = cells[cell]
            found[_RISE] = last_reading - value
            total, least, most = total + value, min(least, value), max(most, value)
            # The hours with a value are kept in order, by insertion, where they have been read.
            place = count
            while place > 0 and cells[place - 1] > value:
                cells[place] = cells[place - 1]
                place -= 1
            cells[place] = value
            count += 1
        if cell == 5:
            found[_MEAN_6] = total / count
        elif cell == 23:
            found[_MEAN_24], found[_LEAST_24] = total / count, least
    found[_MEAN_48], found[_LEAST_48], found[_MOST] = total / count, least, most
    found[_UPPER] = cells[count - 1 - count // 5]
    found[_RECOVERY] = min(max(most - max(last_reading, found[_MEAN_6]), 0.0), _MOST_RECOVERY)


@compiled
def _describe_pattern(found: Floats, cells: Floats, counts: Floats) -> None:
    """The summaries of `PATTERN`. The parts run back from the window's end."""
    size = len(cells)
    for part in range(_PARTS):
        start = part * size // _PARTS
        found[-1 - part] = _mean(cells[start : max((part + 1) * size // _PARTS, start + 1)])
    known = cells[~np.isnan(cells)]
    centred = known - known.mean()
    if _varies(known):
        found[9] = (centred[1:] * centred[:-1]).sum() / (centred**2).sum()
    known.sort()
    found[0], found[1], found[2] = known.mean(), known[0], known[-1]
    found[3], found[4] = known[len(known) // 4], known[len(known) - 1 - len(known) // 4]
    # A value that is carried through hours without a reading would pass for a steady course.
    if counts.any():
        _describe_shape(found, cells[counts > 0])


@compiled
def _describe_shape(found: Floats, known: Floats) -> None:
    count, mean, sd = len(known), known.mean(), known.std()
    jitter = skew = 0.0
    for index in range(count):
        skew += (known[index] - mean) ** 3
        if index:
            jitter += abs(known[index] - known[index - 1])
    found[5], found[6], found[7] = sd, known[: (count + 1) // 2].std(), jitter / count
    if _varies(known):
        found[8] = skew / count / sd**3


@compiled
def _varies(values: Floats) -> bool:
    """Rounding leaves a flat course some variance, which must not pass for a shape."""
    return bool(values.std() > 1e-6 * abs(values.mean()))


@compiled
def _mean(cells: Floats) -> float:
    total, count = 0.0, 0
    for value in cells:
        if not np.isnan(value):
            total, count = total + value, count + 1
    return total / count if count else np.nan
