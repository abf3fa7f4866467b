"""The table and the filters of the Catalogue page."""

from typing import Any

import param

from snsieve.core.errors import InputError
from snsieve.workflows.follow_up import PURPOSES
from snsieve.workflows.visibility import SITES
from snsieve_dashboard.state.saved_state import NO_SELECTION, SavedState, set_options
from snsieve_dashboard.state.tables import EXAMPLE_CATALOGUE, Origin, TableList

ANY = "any"
FILTER_KEYS = ("p_ia", "redshift", "type", "impostor", "status")
FOLLOW_UP_KEYS = ("purpose", "night", "site", "limit_mag")


class CatalogueState(SavedState):
    """It has its own table, so that opening a candidate elsewhere does not replace it."""

    saved_keys = (*FILTER_KEYS, *FOLLOW_UP_KEYS, "bins", "control")

    source = param.Selector(label="Table", doc="Every object of this table is classified.")
    p_ia = param.Range(
        (0, 1), bounds=(0, 1), step=0.01, label="P(Ia)", doc="List only objects in this range."
    )
    redshift = param.Range(
        (0, 5), bounds=(0, 5), step=0.01, label="Redshift", doc="List only objects in this range."
    )
    type = param.Selector(objects=[ANY], check_on_set=False, label="Type")
    impostor = param.Selector(objects=[ANY, "yes", "no"], label="Impostor")
    status = param.Selector(objects=[ANY, "ok", "no result"], label="Status")
    purpose = param.Selector(
        objects=dict(zip(["Young Ia", "Rare classes", "Most uncertain"], PURPOSES, strict=True)),
        label="Purpose",
    )
    night = param.String(
        label="Night",
        doc="The evening's date, like 2027-01-31. By default today, or an old table's last day.",
    )
    site = param.String(label="Site", doc=f"{', '.join(SITES)}; or longitude,latitude in degrees.")
    limit_mag = param.Number(
        25,
        bounds=(10, 30),
        softbounds=(16, 27),
        step=0.1,
        label="Limit",
        doc="The faintest magnitude that the spectrograph reaches.",
    )
    bins = param.String("0,0.2,0.4,0.6,0.8,1.2", label="Edges in redshift")
    control = param.Selector(
        objects={"None: only counts": "", "DES": "des", "Rubin": "lsst"},
        label="Survey",
        doc="For rates, the table must be all that this survey found.",
    )

    def __init__(self, tables: TableList) -> None:
        super().__init__()
        self.tables = tables
        served = [key for key, entry in tables.entries.items() if entry.origin is Origin.SERVED]
        self.select_table(max(served, key=self._count_objects, default=EXAMPLE_CATALOGUE))
        self._removed_label = NO_SELECTION
        tables.param.watch(self._follow_entries, "entries")

    def select_table(self, label: str) -> None:
        """Select the table `label`, or `NO_SELECTION` if the list lacks it."""
        label = label if label in self.tables.entries else NO_SELECTION
        set_options(self, "source", {key: key for key in [*self.tables.entries, label]}, label)

    def offer_table(self, label: str) -> None:
        """Select the new table `label`, unless one object would displace the user's catalogue."""
        entry = self.tables.entries.get(self.source)
        is_own = entry is not None and entry.origin is not Origin.EXAMPLE
        has_catalogue = is_own and self._count_objects(self.source) > 1
        if not has_catalogue or self._count_objects(label) > 1:
            self.select_table(label)

    def set_value(self, key: str, value: Any) -> None:
        if key == "type" and not isinstance(value, str):
            raise InputError(f"type must be a string, got {value!r}")
        super().set_value(key, value)

    def _follow_entries(self, *_: object) -> None:
        """A table that is removed is deselected, and selected again if that is undone."""
        label = self._removed_label if self.source == NO_SELECTION else self.source
        self._removed_label = NO_SELECTION if label in self.tables.entries else label
        self.select_table(label)

    def _count_objects(self, label: str) -> int:
        return self.tables.entries[label].inputs.table.get_text("id").nunique()
