import random

import pytest

from icurisk.errors import UsageError
from icurisk.models.formula.syntax import MAX_TERMS, Factor, parse_formula


def names(text):
    return [":".join(factor.name for factor in term) for term in parse_formula(text).terms]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a * b", ["a", "b", "a:b"]),
        ("a:b + b:a + b + A + 1", ["b", "a", "a:b"]),
        ("(a + b) * c", ["a", "b", "c", "a:c", "b:c"]),
        ("a * b * c", ["a", "b", "c", "a:b", "a:c", "b:c", "a:b:c"]),
        ("~ num.co +\n heart rate + d-dimer", ["num.co", "heart rate", "d-dimer"]),
        ("PaO2/FiO2 + `Urea (mmol/L)` + 24h urine", ["PaO2/FiO2", "Urea (mmol/L)", "24h urine"]),
        ("s + log + Größe + `2`", ["s", "log", "Größe", "2"]),
    ],
)
def test_terms_expand_as_in_r(text, terms):
    assert names(text) == terms


def test_functions_and_the_outcome():
    formula = parse_formula(
        "`died?` ~ rcs(a) + rcs(log(b + 1), c(3, -1, 2.5)) + s(c, k = 6) + w + "
        "relevel(factor(w), ref = 'day care')"
    )
    assert formula.outcome == "died?"
    assert formula.terms == (
        (Factor("a", "rcs", knots=5),),
        (Factor("b", "rcs", 1.0, (-1, 2.5, 3)),),
        (Factor("c", "s", knots=6),),
        (Factor("w", "category", reference="day care"),),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at its end: expected a column's name"),
        ("1", "names no predictor"),
        ("a - 1", "operators are"),
        ("a + -b", "operators are"),
        ("a^2", "operators are"),
        ("y ~ .", "operators are"),
        ("0 + a", "intercept always stays"),
        ("a + rsc(b, 4)", r"character 5 .*no function 'rsc'"),
        ("__import__('os').system('true')", "no function '__import__'"),
        ("rcs(a, 2)", "from 3 to 20"),
        ("rcs(a, c(1, 1, 2))", "different knots"),
        ("rcs(a, 1e999)", "too large"),
        ("log(rcs(a))", "only log"),
        ("s(a) * s(b)", "Use rcs"),
        ("s(a) * b * c", "Use rcs"),
        ("s(a, by=b)", "write group"),
        ("a:b:c:d", "at most 3"),
        ("factor(a) + log(a)", "one form"),
        ("factor(a, ref=1) + factor(a, ref=2)", "one reference"),
        ("`a + b", "no partner"),
        ("(" * 4000 + "a", "nested 10 deep"),
        ("a + " * 3000 + "a", "limit is 10,000"),
        ("*".join(["(" + "+".join(f"{x}{i}" for i in range(20)) + ")" for x in "ab"]), "300 terms"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_formula(text)


def test_any_text_gives_terms_or_a_message():
    words = [
        *"ab+++**::(()),=~`'\" -.1\n\0",
        "rcs(",
        "s(",
        "log(",
        "factor(",
        "c(",
        "ref=",
        "4",
        "é",
    ]
    draw, parsed = random.Random(0), 0
    for _ in range(5000):
        text = list("y ~ rcs(log(a + 1), c(1, 2, 3)) * factor(b, ref='x') + s(d)")
        for _ in range(draw.choice([1, 1, 2, 20])):
            start = draw.randrange(len(text) + 1)
            text[start : start + draw.randrange(4)] = draw.choice(words)
        try:
            assert 0 < len(parse_formula("".join(text)).terms) <= MAX_TERMS
            parsed += 1
        except UsageError:
            pass
    assert 100 < parsed < 4900
