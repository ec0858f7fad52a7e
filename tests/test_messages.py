from pathlib import Path

import pytest

from icurisk.messages import PythonWording


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Name the column with --outcome.", "Name the column with outcome=."),
        ("Give --risk COL with --outcome COL.", "Give risk=COL with outcome=COL."),
        (
            "This model's window is 24 hours. Leave --hours out.",
            "This model's window is 24 hours. Leave hours= out.",
        ),
        ("Use --hours 48 or less.", "Use hours=48 or less."),
        ("Use --split folds, or --site icu_type.", 'Use split="folds", or site="icu_type".'),
        ("Give --date-order dmy.", 'Give date_order="dmy".'),
        ("Give --decimal . or --decimal ,", 'Give decimal="." or decimal=","'),
        ("Add --confirm lactate,Größe.", 'Add confirm="lactate,Größe".'),
        ("Add --confirm lactate.", 'Add confirm="lactate".'),
        ("'x' (--score) is in --spec", "'x' (score=) is in spec="),
        ("It has no column 'a --id b' (--id).", "It has no column 'a --id b' (id=)."),
    ],
)
def test_flags_become_keywords(message, in_python):
    assert PythonWording()(message) == in_python


@pytest.mark.parametrize(
    "message",
    [
        "row 2: '--outcome' is not a number.",
        "Train with `icurisk train DATA --set saps2`.",
        "Try:\n  icurisk train data --outcome died",
        "my --site data.csv: has no rows.",
        "a--site, --sites, --site.csv and --- are not options.",
    ],
)
def test_users_text_and_shell_commands_stay_as_they_are(message):
    assert PythonWording([[Path("folder", "my --site data.csv")]])(message) == message
