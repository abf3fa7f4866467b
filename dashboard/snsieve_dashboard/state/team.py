"""A tab's access to what the server shares: the team store and the broker."""

from typing import NamedTuple

import param

from snsieve.core.errors import InputError
from snsieve.storage.team.store import STATUSES, TeamStore

NO_STORE_MESSAGE = "This server has no team store. Start it with --store FILE."


class Services(NamedTuple):
    """The server's `store`, if it has one, and whether it `allows_brokers` to be queried."""

    store: TeamStore | None = None
    allows_brokers: bool = False


class TeamState(param.Parameterized):
    """What the Team page lists, and the candidate that is open on it."""

    candidate_id = param.String(doc="It is in the tab's address, as the candidate's link.")
    search = param.String(label="Search by name")
    status = param.Selector(objects={"any": ""} | {name: name for name in STATUSES}, label="Status")
    order = param.Selector(
        objects={"Last updated": "updated", "P(Ia)": "p_ia", "Brightest": "last_mag"},
        label="Sort by",
    )
    is_recent = param.Boolean(
        label="Only news", doc="Added, or given another type, in the last 24 hours."
    )

    def __init__(self, services: Services, author: str) -> None:
        super().__init__()
        self.services, self.author = services, author

    def get_store(self) -> TeamStore:
        """Return the store, or raise `InputError` if the server has none."""
        if self.services.store is None:
            raise InputError(NO_STORE_MESSAGE)
        return self.services.store
