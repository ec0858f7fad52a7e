"""What each kind of source can do. Code outside `sources` asks this, and never which one it is."""

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Source:
    """No field has a default, so that a new source has to answer every question."""

    layout: str
    """A label for results and model files."""
    description: str
    """Completes the sentence "The data came from NAME, ..." in a report."""
    outcome_hint: str
    """What to do when no stay has an outcome."""
    time_series: bool
    """It has time-stamped events. Otherwise it has one row a stay, in the user's own units."""
    user_columns: bool
    """The user supplies its columns and variables, and options such as `site` name them.

    Otherwise they are fixed, and a variable without any reading was not measured.
    """
    fixed: frozenset[str]
    """Options for the user's columns that have no effect all the same, since a standard decides."""
    unrecorded: frozenset[str]
    """Variables of the severity scores that it never records, whatever happened to the patient."""
    history: bool
    """It can tell what came before the ICU stay: the admission, earlier stays and lab results."""
    hospital_record: bool
    """It has every lab test with its flag for an abnormal result, and the coded diagnoses."""
    dates: Literal["real", "shifted", "none"]
    """Shifted dates are moved at random for each patient, so they do not put stays in order."""
    preselected: bool
    """Its author chose the stays, so no eligibility rule applies."""
    long_stays_only: bool
    """Stays shorter than 48 hours were left out, and with them the early deaths."""
    challenge_scores: bool
    """Results on it are compared by Events 1 and 2 of the PhysioNet Challenge 2012."""
    hours_held: float | None
    """The longest window that it can fill, if it has such a limit."""
    cached: bool
    """What is extracted from it is kept in the folder of the option `cache`."""


CHALLENGE = Source(
    layout="physionet2012",
    description="records in the format of the PhysioNet Challenge 2012",
    outcome_hint="Put the set's outcomes, such as Outcomes-a.txt, beside it.",
    time_series=True,
    user_columns=False,
    fixed=frozenset(),
    unrecorded=frozenset({"Dopamine", "Dobutamine", "Epinephrine", "Norepinephrine"}),
    history=False,
    hospital_record=False,
    dates="none",
    preselected=True,
    long_stays_only=True,
    challenge_scores=True,
    hours_held=48.0,
    cached=False,
)
MIMIC_III = Source(
    layout="mimic-iii",
    description="a database in the format of MIMIC-III",
    outcome_hint="Check the column hospital_expire_flag of the admissions table.",
    time_series=True,
    user_columns=False,
    fixed=frozenset(),
    unrecorded=frozenset(),
    history=True,
    hospital_record=True,
    dates="shifted",
    preselected=False,
    long_stays_only=False,
    challenge_scores=False,
    hours_held=None,
    cached=True,
)
MIMIC_IV = replace(MIMIC_III, layout="mimic-iv", description="a database in the format of MIMIC-IV")
EXPORT = Source(
    layout="export",
    description="an export of stays and time-stamped measurements",
    outcome_hint="Name the outcome's column in the mapping.",
    time_series=True,
    user_columns=True,
    fixed=frozenset(),
    unrecorded=frozenset(),
    history=True,
    hospital_record=False,
    dates="real",
    preselected=False,
    long_stays_only=False,
    challenge_scores=False,
    hours_held=None,
    cached=True,
)
OMOP = replace(
    EXPORT,
    layout="omop",
    description="a database in the OMOP Common Data Model",
    outcome_hint="Give the death table, or say where each visit was discharged to.",
    fixed=frozenset(
        {"date", "outcome", "died", "survived", "missing", "id", "patient", "admission"}
    )
    | {"sheet", "decimal", "date_order", "encoding", "events"},
)
CLIF = replace(
    OMOP,
    layout="clif",
    description="tables in the Common Longitudinal ICU data Format (CLIF)",
    outcome_hint="Check the column discharge_category of clif_hospitalization.",
)
MEDS = replace(
    OMOP,
    layout="meds",
    description="a data set in the Medical Event Data Standard (MEDS)",
    outcome_hint="Say in the mapping how the codes of hospital admission and discharge begin.",
    fixed=OMOP.fixed - {"date", "died"},
)
EICU = replace(
    OMOP,
    layout="eicu",
    description="a database in the format of eICU",
    outcome_hint="Check the column hospitaldischargestatus of the patient table.",
    fixed=OMOP.fixed | {"stays"},
    dates="none",
)
TABLE = Source(
    layout="table",
    description="a table with one row a stay",
    outcome_hint="Name the column with --outcome.",
    time_series=False,
    user_columns=True,
    fixed=frozenset(),
    unrecorded=frozenset(),
    history=False,
    hospital_record=False,
    dates="real",
    preselected=True,
    long_stays_only=False,
    challenge_scores=False,
    hours_held=None,
    cached=False,
)

SOURCES = {
    source.layout: source
    for source in (CHALLENGE, MIMIC_III, MIMIC_IV, EXPORT, OMOP, CLIF, MEDS, EICU, TABLE)
}
