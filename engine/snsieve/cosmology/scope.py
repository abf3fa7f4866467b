"""What a bias map was made for, and whether that describes a table of data."""

import json
import re
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.cosmology.profiles import SurveyProfile, extract_columns
from snsieve.cosmology.settings import Bbc
from snsieve.cosmology.tripp import Events, format_subsample
from snsieve.fit.cuts import Cuts
from snsieve.fit.provenance import FITTER_DESCRIPTION, get_provenance
from snsieve.fit.truth import find_true_ia

# The largest ratio of the data's median S/N or error to the simulation's. Pantheon+ is within 1.18
# of its own simulation. A map of a synthetic survey is only for realisations of that survey.
MAX_RATIO = 1.3
MAX_SYNTHETIC_RATIO = 1.15
MIN_P_IA = 0.5  # the P(Ia) above which an event is compared with the simulated Ia
# The map's cells are in fitted x1 and c, so it describes any narrower range of either.
SHAPE_CUTS = {name: getattr(Cuts, name) for name in ["min_x1", "max_x1", "min_c", "max_c"]}


@dataclass(frozen=True, eq=False)
class BiasScope:
    """The simulation behind a bias map.

    Attributes
    ----------
    selection : str
        The simulated surveys and scenario, as far as the simulation's table records them.
    model, cuts : str or None
        `str` of the simulation's `Fitter` and `Cuts`, or None where its table records none.
    x1, c : tuple of float
        The ranges of fitted values that the map covers.
    profiles : dict of SurveyProfile
        By `Events.survey`.
    is_synthetic : bool
        Whether the simulated surveys are models of no real data.
    """

    selection: str
    model: str | None
    cuts: str | None
    x1: tuple[float, float]
    c: tuple[float, float]
    profiles: dict[int, SurveyProfile]
    is_synthetic: bool = False

    @classmethod
    def from_simulation(
        cls, simulation: pd.DataFrame, events: Events, is_used: np.ndarray, bbc: Bbc
    ) -> Self:
        """Record the scope of a new map.

        Parameters
        ----------
        simulation : DataFrame
            The fits of simulated Ia.
        events : Events
            Of `simulation`.
        is_used : ndarray of bool, shape (n_events,)
            Which of them the map is made from.
        bbc : Bbc
            The settings that the map is made with.

        Returns
        -------
        BiasScope
        """
        provenance, columns = get_provenance(simulation), extract_columns(simulation)
        profiles = {}
        for survey in np.unique(events.survey[is_used]).tolist():
            rows = is_used & (events.survey == survey)
            selected = {name: values[rows] for name, values in columns.items()}
            profiles[survey] = SurveyProfile.from_columns(events.z[rows], selected)
        cuts = Cuts.parse_text(provenance.get("cuts"))
        x1, c = bbc.x1, bbc.c
        if cuts:
            x1 = max(x1[0], cuts.min_x1), min(x1[1], cuts.max_x1)
            c = max(c[0], cuts.min_c), min(c[1], cuts.max_c)
        origin = [f"{k} {provenance[k]}" for k in ["surveys", "scenario"] if k in provenance]
        selection = ", ".join([f"{is_used.sum():,} simulated Ia", *origin])
        cuts_text = str(cuts) if cuts else None
        return cls(selection, provenance.get("model"), cuts_text, x1, c, profiles)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self | None:
        """Restore the scope of a saved map.

        Parameters
        ----------
        tree : DataTree
            From `BiasMap.to_tree`.

        Returns
        -------
        BiasScope or None
            None for a map that was saved without one.
        """
        if "scope" not in tree.attrs:
            return None
        values = json.loads(tree.attrs["scope"])
        profiles = {
            int(survey): SurveyProfile.from_dataset(group.children["profile"].to_dataset())
            for survey, group in tree.children.items()
            if "profile" in group.children
        }
        ranges = {name: tuple(values[name]) for name in ["x1", "c"]}
        return cls(**values | ranges, profiles=profiles)

    def to_json(self) -> str:
        """Return every attribute but `profiles`.

        Returns
        -------
        str
        """
        names = [field.name for field in fields(self) if field.name != "profiles"]
        return json.dumps({name: getattr(self, name) for name in names})

    def list_mismatches(
        self, table: pd.DataFrame, events: Events, is_used: np.ndarray, bbc: Bbc
    ) -> list[str]:
        """Compare the SALT model, the cuts and each survey's selection with the data's.

        Parameters
        ----------
        table : DataFrame
            The data's fits.
        events : Events
            Of `table`.
        is_used : ndarray of bool, shape (n_events,)
            Which events are inside the ranges of `bbc`.
        bbc : Bbc

        Returns
        -------
        list of str
            A clause for each difference, which `BiasMap.check_data` joins into one message.
        """
        provenance, mismatches = get_provenance(table), []
        if self.model and (model := provenance.get("model")) and _is_other_model(self.model, model):
            mismatches.append(f"it is for the model ({self.model}), and the data have ({model})")
        cuts, data_cuts = (Cuts.parse_text(text) for text in (self.cuts, provenance.get("cuts")))
        if cuts and data_cuts and replace(cuts, **SHAPE_CUTS) != replace(data_cuts, **SHAPE_CUTS):
            mismatches.append(f"it is for the cuts ({cuts}), and the data have ({data_cuts})")
        for name, (low, high) in {"x1": self.x1, "c": self.c}.items():
            values = getattr(events, name)[is_used]
            if (count := ((values < low) | (values > high)).sum()) and not bbc.keep_uncorrected:
                map_range = f"{name} from {low:g} to {high:g}"
                mismatches.append(f"it is for {map_range}, and {count} events are outside")
        return mismatches or self._compare_profiles(table, events, is_used, bbc)

    def _compare_profiles(
        self, table: pd.DataFrame, events: Events, is_used: np.ndarray, bbc: Bbc
    ) -> list[str]:
        """Describe each survey whose likely Ia differ from its simulation in depth or in cuts.

        `table`, `events`, `is_used` and `bbc` are as in `list_mismatches`.
        """
        if (is_ia := find_true_ia(table)) is not None:
            is_used = is_used & is_ia
        elif "p_ia" in table:
            is_used = is_used & (table["p_ia"].to_numpy() > MIN_P_IA)
        columns, mismatches = extract_columns(table), []
        max_ratio = MAX_SYNTHETIC_RATIO if self.is_synthetic else MAX_RATIO
        for survey, profile in self.profiles.items():
            rows = is_used & (events.survey == survey)
            z, selected = events.z[rows], {name: values[rows] for name, values in columns.items()}
            location = f"in survey {format_subsample(survey, bbc)}"
            if text := profile.describe_depth_mismatch(z, selected, max_ratio):
                mismatches.append(f"it is of another selection: {location}, {text}")
            elif text := profile.describe_cut_mismatch(z, selected):
                mismatches.append(f"it is for other cuts: {location}, {text}")
        return mismatches


def _is_other_model(first: str, second: str) -> bool:
    """Compare two of our descriptions in full, and any others by their SALT2 or SALT3."""
    if FITTER_DESCRIPTION.fullmatch(first) and FITTER_DESCRIPTION.fullmatch(second):
        return first != second
    versions = [set(re.findall(r"salt\d", text.lower())) for text in (first, second)]
    return all(versions) and versions[0] != versions[1]
