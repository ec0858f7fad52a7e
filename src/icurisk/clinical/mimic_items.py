"""Which of MIMIC's items hold each variable of the dictionary."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from icurisk.clinical.dictionary import Conversion, load_data_file, variables

Ids = tuple[int, ...]


@dataclass(frozen=True)
class Sign:
    variable: str
    items: Ids
    text: str = "."
    unless: str = "^$"


@dataclass(frozen=True)
class Gases:
    variables: tuple[str, ...]
    specimen_items: Ids
    arterial: tuple[str, ...]


@dataclass(frozen=True)
class StayCodes:
    neonatal_units: tuple[str, ...]
    surgical_services: str
    scheduled_admissions: tuple[str, ...]
    hidden_age: int
    icu_types: dict[str, str]


@dataclass(frozen=True)
class MimicItems:
    """The contents of mimic.toml, which explains each part."""

    one_at_a_time: tuple[str, ...]
    at_admission: Ids
    intubated: str
    grace_minutes: int
    chart: dict[str, Ids | dict[str, Ids]]
    gcs: dict[str, Ids]
    signs: tuple[Sign, ...]
    airways: tuple[Sign, ...]
    procedures: dict[str, Ids]
    outputs: dict[str, Ids]
    infusions: dict[str, Ids]
    labs: dict[str, Ids]
    gases: Gases
    stays: StayCodes

    def __post_init__(self) -> None:
        tables = (self.gcs, self.procedures, self.outputs, self.infusions, self.labs)
        names = {*self.chart, *(sign.variable for sign in self.signs)}.union(*tables)
        if unknown := names - set(variables()):
            raise ValueError(f"not in the dictionary: {sorted(unknown)}")
        groups = [ids for _, _, ids in self.charted()]
        groups += [ids for table in tables for ids in table.values()]
        uses = Counter(item for ids in groups for item in ids)
        if repeated := [item for item, count in uses.items() if count > 1]:
            raise ValueError(f"items mapped twice: {repeated}")

    def charted(self) -> list[tuple[str, Conversion, Ids]]:
        """Each charted variable's items, a group for each unit."""
        return [
            (name, variables()[name].conversion(unit, "mimic.toml"), ids)
            for name, items in self.chart.items()
            for unit, ids in (
                items if isinstance(items, dict) else {variables()[name].unit: items}
            ).items()
        ]


@cache
def mimic_items() -> MimicItems:
    return load_data_file("icurisk.clinical", "mimic.toml", MimicItems)


def variable_by_item(items: Mapping[str, Ids]) -> dict[int, str]:
    return {item: name for name, ids in items.items() for item in ids}
