"""Which recorded variables each derived one is made from. derivation.py says how."""

from collections.abc import Iterable

from icurisk.sources.coma_scale import GCS_PARTS

SUPPORT = ("MechVent", "CPAP")

STAND_INS = {"Intubated": "MechVent", "VentilatedDayOne": "MechVent"}
"""Where the first is not recorded, the second takes its place."""
CUFF_PRESSURES = {"SysABP": "NISysABP", "MAP": "NIMAP"}
DISEASES = {
    "MetastaticCancer": "metastatic cancer",
    "HaematologicMalignancy": "haematologic malignancy",
    "AIDS": "AIDS",
}
LEVEL_FLAGS = {
    "AdmissionType": {
        "ElectiveSurgery": "scheduled surgical",
        "EmergencySurgery": "unscheduled surgical",
    },
    "AdmissionReason": {
        "RhythmDisturbance": "rhythm disturbance",
        "HypovolaemicShock": "hypovolaemic shock",
        "SepticShock": "septic shock",
        "OtherShock": "other shock",
        "LiverFailure": "liver failure",
        "AcuteAbdomen": "acute abdomen",
        "SeverePancreatitis": "severe pancreatitis",
        "Seizures": "seizures",
        "AlteredConsciousness": "altered consciousness",
        "FocalDeficit": "focal deficit",
        "IntracranialMassEffect": "intracranial mass effect",
    },
    "ApacheDiagnosis": {"MyocardialInfarction": "cardiovascular: ami "},
}
"""By category: yes-or-no variables, each true for the levels that start with its text."""

_URINE = ("Urine", "UrineTotal", "UrineIrrigant", "UrineHours")
_INTUBATED_GAS = ("PaO2", "AaGradient", "PaCO2", "FiO2", "Intubated", "MechVent")

MADE_FROM: dict[str, tuple[str, ...]] = {
    **{name: (other,) for name, other in (CUFF_PRESSURES | STAND_INS).items()},
    **{flag: (category,) for category, flags in LEVEL_FLAGS.items() for flag in flags},
    **dict.fromkeys(GCS_PARTS, ("GCS", "GCSUntestable")),
    "GCS": (*GCS_PARTS, "GCSUntestable"),
    "GCSPointsLost": ("GCS", *GCS_PARTS, "GCSUntestable"),
    "BUN": ("Urea",),
    "DailyUrine": _URINE,
    "UrineIn8Hours": ("Urine", "UrineIrrigant"),
    "NewOliguria": (*_URINE, "ChronicDialysis"),
    "PFRatio": ("PaO2", "FiO2"),
    "SupportedPFRatio": ("PFRatio", "PaO2", "FiO2", *SUPPORT),
    "RespiratorySupport": SUPPORT,
    "GradientOnHighFiO2": ("AaGradient", "PaO2", "PaCO2", "FiO2"),
    "PaO2OnLowFiO2": ("PaO2", "FiO2"),
    "IntubatedGradient": _INTUBATED_GAS,
    "PaO2WithoutGradient": _INTUBATED_GAS,
    "ChronicDisease": tuple(DISEASES),
    "RootDaysBeforeICU": ("HoursBeforeICU",),
}


def with_inputs(names: Iterable[str]) -> set[str]:
    """These variables, and those that they can be derived from."""
    return {source for name in names for source in (name, *MADE_FROM.get(name, ()))}
