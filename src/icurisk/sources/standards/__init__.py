"""eICU, OMOP, CLIF and MEDS. Each is a TOML mapping of its events, and a file for its stays."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from icurisk.errors import UsageError, listing
from icurisk.sources.cohort import Cohort
from icurisk.sources.export.layout import mapping_file_of, with_mapping
from icurisk.sources.export.stays import stated_export
from icurisk.sources.standards import clif, eicu, meds, omop
from icurisk.sources.standards.feeds import Readings
from icurisk.sources.table.dates import read_dates
from icurisk.sources.warehouse import Tables
from icurisk.spec import ReadingOptions


@dataclass(frozen=True)
class Standard:
    name: str
    recognises: Callable[[Tables], bool]
    cohort: Callable[[Tables, ReadingOptions, float | None], Cohort]
    readings: Callable[[Tables, ReadingOptions], list[Readings]]
    """Its tables of events, for the draft of a mapping."""
    hints: Callable[[Tables, ReadingOptions], list[tuple[str, str]]] = lambda *_: []
    """The draft's lines about stays, each with its note."""
    stay_keys: tuple[str, ...] = ()
    """What a mapping may set under [stays], beside `codes` and `exported_at`."""

    def read(self, tables: Tables, options: ReadingOptions, until_hours: float | None) -> Cohort:
        mapping = mapping_file_of(tables.path)
        options = with_mapping(options, mapping)
        stated = {key for key, value in asdict(options.stays).items() if value}
        if idle := sorted(stated - {"codes", "exported_at", *self.stay_keys}):
            raise UsageError(
                f"{tables.name} is {self.name}, which says itself what {listing(idle)} would. "
                "Remove that from [stays] in the mapping."
            )
        cohort = self.cohort(tables, options, until_hours)
        exported = stated_export(options)
        return replace(
            cohort,
            files=(*tables.files, *filter(None, [mapping])),
            exported_at=None if exported is None else read_dates(exported).item(),
        )


STANDARDS: tuple[Standard, ...] = (
    Standard("eICU", eicu.is_eicu, eicu.read_eicu, eicu.eicu_readings),
    Standard("OMOP", omop.is_omop, omop.read_omop, omop.omop_readings, omop.omop_hints),
    Standard("CLIF", clif.is_clif, clif.read_clif, clif.clif_readings),
    Standard(
        "MEDS",
        meds.is_meds,
        meds.read_meds,
        meds.meds_readings,
        meds.meds_hints,
        ("discharged", "hospital_admitted", "hospital_discharged"),
    ),
)
