"""The organ system of each variable."""

from functools import cache

from icurisk.clinical.dictionary import find_variable, load_data_file, name_key

OTHER = "Other"


def system_of(name: str) -> str:
    """Also for a variable that is given by its label or an alias."""
    systems = _systems_by_key()
    return systems.get(name_key(name)) or systems.get(name_key(find_variable(name) or ""), OTHER)


@cache
def _systems_by_key() -> dict[str, str]:
    listed = load_data_file("icurisk.clinical", "organ_systems.toml", dict[str, list[str]])
    return {name_key(name): system for system, names in listed.items() for name in names}
