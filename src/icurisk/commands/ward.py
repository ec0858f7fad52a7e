"""`icurisk ward`."""

from __future__ import annotations

from dataclasses import replace

from icurisk.commands.declaration import APPLYING, DATA, MODEL, command, output
from icurisk.errors import NoStaysError, UsageError
lazy from icurisk.commands.call import Call, Data, Model, PathLike, Result
lazy from icurisk.files import check_page_name
lazy from icurisk.models.moments import WHOLE_STAY_HOURS
lazy from icurisk.models.ward import empty_ward, ward_of
lazy from icurisk.report.bedside.ward import ward_page
lazy from icurisk.sources.reading import is_database


@command(MODEL, DATA, output("FILE.html", "The page to write."), options=("threshold", *APPLYING))
def ward(call: Call, model: Model, data: Data, *, out: PathLike | None = None) -> Result:
    """Write a page of the stays that are now in the unit.

    Each has its latest risk, its course, the main reasons and the age of each feed, and opens its
    explanation. The page is for a silent trial. It is not a medical device.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=300, layout="export", out="past")
    >>> model = icurisk.train("past", settings={"effort": 0.05}).model
    >>> _ = icurisk.simulate(stays=5, layout="ward", seed=1, out="today")
    >>> len(icurisk.ward(model, "today", out="ward.html")["stays"])
    5
    """

    check_page_name(out)
    fitted = call.load(model)
    try:
        _, cohort, reading = call.read_for(fitted, data, until=WHOLE_STAY_HOURS)
    except NoStaysError:
        if not is_database(data):
            raise
        empty = empty_ward(fitted)
        return call.page(ward_page(empty), empty, out)
    if not cohort.source.time_series:
        raise UsageError(
            f"{cohort.name} has one row a stay, so it cannot show who is in the unit now. "
            "Give an export with times, or use `icurisk predict`."
        )
    found, table = ward_of(fitted, cohort, reading.updated(at=None, every=None))
    return replace(call.page(ward_page(found), found, out), table=table)
