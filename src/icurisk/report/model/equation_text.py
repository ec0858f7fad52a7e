"""An equation as text, with enough digits to give the model's own risks."""

import json
from collections.abc import Iterator

from icurisk.models.equation.extraction import Equation, Input
from icurisk.models.equation.sums import Quantity
from icurisk.version import __version__

_SOLVING = (
    "# Where several are missing, their lines are linear equations in each other: solve them "
    "together."
)


def equation_text(equation: Equation) -> str:
    total, inputs = equation["sum"], equation["inputs"]
    lines = [
        _comment(f"The risk of {equation['outcome']}, by the model {equation['model']}."),
        _comment(
            f"Made with icurisk {__version__}, from {equation['stays']:,} "
            f"{'simulated ' * equation['simulated']}stays of {equation['source']}."
        ),
        "",
        _comment(f"1. The inputs{', ' * bool(equation['window'])}{equation['window']}"),
        *(line for index, entry in enumerate(inputs) for line in _input(index, entry)),
        "",
        "# 2. Quantities. The first line that fits holds. pos(a) is a if a > 0, else 0.",
        *[_SOLVING] * (total["fill_slopes"] is not None),
    ]
    for index, quantity in enumerate(total["quantities"]):
        entry, name = inputs[quantity["input"]], f"v{quantity['input'] + 1}"
        cases = list(_cases(quantity, entry, name))
        if not entry["required"] and entry["usual"] is None:
            cases.insert(0, f"{_fill(equation, index)}  if {name} is missing")
        lines += [f"x{index + 1} = {case}" for case in cases]
    lines += ["", "# 3. The log odds", f"L = {_number(total['intercept'])}"]
    lines += [
        f"    {_signed(p['coefficient'])} * {' * '.join(f'x{each + 1}' for each in p['of'])}"
        for p in total["products"]
    ]
    for step in equation["calibration"]:
        lines.append(_comment(f"Calibrated on {step['source']}"))
        bend = f" {_signed(step['bend'])} * ln(1 + exp(L))" if "bend" in step else ""
        lines.append(f"L = {_number(step['intercept'])} {_signed(step['slope'])} * L{bend}")
    return "\n".join([*lines, "risk = 1 / (1 + exp(-L))", ""])


def _comment(text: str) -> str:
    return f"# {' '.join(text.split())}"


def _input(index: int, entry: Input) -> Iterator[str]:
    name, labels = f"v{index + 1}", {each["code"]: each["label"] for each in entry["levels"] or ()}
    notes = [entry["unit"], "must be known" * entry["required"]]
    if not labels:
        notes.insert(1, f"99 % of training values from {entry['low']:.4g} to {entry['high']:.4g}")
    about = "; ".join(filter(None, notes))
    yield f"{name} = {_quoted(entry['name'])}  {_comment(about) if about else ''}".rstrip()
    if entry["usual"] is not None and not entry["required"]:
        usual = _quoted(labels[entry["usual"]]) if labels else repr(entry["usual"])
        yield f"{name} = {usual}  if {name} is missing"


def _cases(quantity: Quantity, entry: Input, name: str) -> Iterator[str]:
    if quantity["kind"] == "missing":
        yield "0"
        return
    if quantity["kind"] == "levels":
        values = zip(entry["levels"] or (), quantity["values"], strict=True)
        yield from (
            f"{_number(v)}  if {name} is {_quoted(level['label'])}" for level, v in values if v
        )
        yield from ["0"] * (0 in quantity["values"])
        return
    if "within" in quantity:
        low, high = map(_number, quantity["within"])
        name = f"min(max({name}, {low}), {high})"
    if "log_after" in quantity:
        name = f"ln({_minus(name, -quantity['log_after'])})"
    for function, numbers in (("asinh", quantity.get("asinh")), ("tanh", quantity.get("tanh"))):
        if numbers:
            name = f"{function}(({_minus(name, numbers[0])}) / {_number(numbers[1])})"
    if quantity["kind"] == "line":
        yield _minus(name, quantity.get("centre", 0.0))
    elif quantity["kind"] == "spline":
        knots = quantity["knots"]
        own, before, last = knots[quantity["knot"]], knots[-2], knots[-1]
        cubes = [f"pos({_minus(name, knot)})^3" for knot in (own, before, last)]
        yield (
            f"({cubes[0]} {_signed((own - last) / (last - before))} * {cubes[1]} "
            f"{_signed((before - own) / (last - before))} * {cubes[2]}) / "
            f"{_number((last - knots[0]) ** 2)}"
        )
    else:
        knots = quantity["knots"]
        for start, end, (first, *rest) in zip(
            [0.0, *knots], [*knots, None], quantity["pieces"], strict=True
        ):
            along = f"({_minus(name, start)})"
            powers = (
                f" {_signed(c)} * {along}{p}" for c, p in zip(rest, ("", "^2", "^3"), strict=False)
            )
            # All the digits, since a value may lie exactly on a cut-off.
            yield (
                _number(first) + "".join(powers) + ("" if end is None else f"  if {name} < {end!r}")
            )


def _fill(equation: Equation, index: int) -> str:
    quantities, slopes = equation["sum"]["quantities"], equation["sum"]["fill_slopes"]
    moves = {} if slopes is None else {i: slope for i, slope in enumerate(slopes[index]) if slope}
    constant = quantities[index]["fill"] - sum(s * quantities[i]["fill"] for i, s in moves.items())
    return _number(constant) + "".join(f" {_signed(s)} * x{i + 1}" for i, s in moves.items())


def _number(value: float) -> str:
    return f"{value + 0:.12g}"


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {_number(abs(value))}"


def _minus(name: str, amount: float) -> str:
    return f"{name} {_signed(-amount)}" if amount else name


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
