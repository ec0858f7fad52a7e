"""Which scores there are. The command's help reads this, so it imports no numerical library."""

from importlib.resources import files

FOLDER = "tables"


def score_names() -> list[str]:
    """Each TOML file in the folder is a score."""
    names = (file.name for file in files(__package__).joinpath(FOLDER).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))
