"""Finding a MIMIC folder's tables, and telling the two versions apart."""

from dataclasses import dataclass
from pathlib import Path

from icurisk.errors import InputError, listing
from icurisk.sources.mimic.csv_blocks import header_of
from icurisk.sources.source import MIMIC_III, MIMIC_IV, Source

_SHARED = (
    *("patients", "admissions", "icustays", "services", "diagnoses_icd", "d_labitems"),
    *("chartevents", "labevents", "outputevents"),
)
_OWN = {
    MIMIC_III: ("inputevents_cv", "inputevents_mv", "procedureevents_mv"),
    MIMIC_IV: ("inputevents", "procedureevents"),
}


@dataclass(frozen=True)
class Database:
    source: Source
    files: dict[str, Path]
    """By the table's name in lower case. MetaVision's tables have their MIMIC-IV names."""

    @property
    def is_iii(self) -> bool:
        return self.source == MIMIC_III

    @property
    def stay_key(self) -> str:
        return "icustay_id" if self.is_iii else "stay_id"


def table_files(folder: Path) -> dict[str, Path]:
    """The CSV files in the folder and in its `hosp` and `icu`. Plain ones go before gzipped."""
    modules = [c for c in folder.iterdir() if c.name.lower() in ("hosp", "icu") and c.is_dir()]
    found = [file for place in (folder, *modules) for file in place.iterdir() if file.is_file()]
    return {
        file.name.lower().removesuffix(suffix): file
        for suffix in (".csv.gz", ".csv")
        for file in sorted(found)
        if file.name.lower().endswith(suffix)
    }


def open_database(folder: Path) -> Database:
    found = table_files(folder)
    _require(folder, found, ("icustays",))
    is_iii = "icustay_id" in header_of(found["icustays"]) or "inputevents_cv" in found
    source = MIMIC_III if is_iii else MIMIC_IV
    needed = _SHARED + _OWN[source]
    _require(folder, found, needed)
    return Database(source, {name.removesuffix("_mv"): found[name] for name in needed})


def _require(folder: Path, found: dict[str, Path], tables: tuple[str, ...]) -> None:
    upper = any(file.name[0].isupper() for file in found.values())
    missing = [name.upper() if upper else name for name in tables if name not in found]
    if missing:
        raise InputError(
            f"{folder}: lacks the MIMIC table{'s' * (len(missing) > 1)} {listing(missing, 12)}. "
            "Give the folder as PhysioNet serves it, with each table as .csv or .csv.gz."
        )
