"""Works `equation.txt` as a reader would, from its text alone. It shares no code with icurisk."""

import json
import math
import re

import numpy as np

FUNCTIONS = {"pos": lambda a: max(a, 0), "ln": math.log, "exp": math.exp, "min": min, "max": max}
FUNCTIONS |= {"asinh": math.asinh, "tanh": math.tanh}
_LINE = re.compile(r'(\w+) = ("(?:[^"\\]|\\.)*"|.*?)(?:  if (.*?))?(?:  #.*)?$')


def risk(text, patient):
    """`patient` maps each input's name to its value or None."""
    lines = [line for line in text.replace("\n    ", " ").splitlines() if line[:1] not in "#"]
    known, unsolved = dict(FUNCTIONS), {}

    def value(expression, **more):
        return eval(expression.replace("^", "**"), {"__builtins__": {}}, known | more)

    def holds(condition):
        name, is_, what = condition.partition(" is ")
        if not is_:
            return value(condition)
        return known[name] is None if what == "missing" else known[name] == json.loads(what)

    for name, expression, condition in (_LINE.match(line).groups() for line in lines):
        if name.startswith("v"):
            if condition is None or holds(condition):
                known[name] = (
                    json.loads(expression) if condition else patient[json.loads(expression)]
                )
        elif name.startswith("x"):
            if name not in known | unsolved and (condition is None or holds(condition)):
                if "* x" in expression:
                    unsolved[name] = expression
                else:
                    known[name] = value(expression)
        else:
            if unsolved:
                known |= _solved(unsolved, value)
                unsolved = {}
            known[name] = value(expression)
    return known["risk"]


def _solved(equations, value):
    def sides(point):
        at = dict(zip(equations, point, strict=True))
        return np.array([value(expression, **at) for expression in equations.values()])

    identity = np.eye(len(equations))
    constants = sides(np.zeros(len(equations)))
    slopes = np.array([sides(unit) - constants for unit in identity]).T
    return dict(zip(equations, np.linalg.solve(identity - slopes, constants), strict=True))
