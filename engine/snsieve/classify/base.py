"""The interface that the command line, the pages and the studies use for every classifier."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from snsieve.classify.likelihood_cache import LikelihoodCache
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.data.light_curves import LightCurveBatch
from snsieve.populations.priors import Priors

OK = "ok"  # the status of an object that has a result


class PriorUse(Enum):
    """Which priors change a classifier's probabilities."""

    ALL = auto()
    FRACTIONS = auto()  # those of the types, with `rates`, `hosts` and `blind`
    IA_FRACTION = auto()  # and only in `Classifier.predict_for_cosmology`
    NONE = auto()


class Probabilities(NamedTuple):
    """Each object's `p_ia`, or NaN, and its `status`: "ok", or why it has none."""

    p_ia: np.ndarray
    status: np.ndarray


class CosmologyRequest(NamedTuple):
    """The events of a sample for which BEAMS needs P(Ia).

    Attributes
    ----------
    table : DataFrame
        The sample's table of fits.
    is_ia : ndarray of bool, shape (n_events,), or None
        The truth, if the sample is simulated.
    rows : ndarray of int, shape (n_selected,)
        The positions of the events to classify.
    z : ndarray, shape (n_selected,)
        Their redshifts on the Hubble diagram.
    priors : Priors
    likelihoods : LikelihoodCache or None
        The sample's light curves and their template likelihoods; None if it has only fits.
    cache : dict
        It lasts as long as the sample. A classifier may keep results in it, under its name.
    interpolate : bool
        Whether the priors follow a slider, so that it pays to prepare for nearby ones.
    progress : callable or None
        Takes the completed fraction, and may raise to cancel.
    workers : int
        The number of processes that may be used.
    """

    table: pd.DataFrame
    is_ia: np.ndarray | None
    rows: np.ndarray
    z: np.ndarray
    priors: Priors
    likelihoods: LikelihoodCache | None
    cache: dict[Hashable, Any]
    interpolate: bool
    progress: ProgressCallback | None
    workers: int

    def get_likelihoods(self) -> LikelihoodCache:
        """Return `likelihoods`, whose `curves` are every event's, or raise `InputError`."""
        if self.likelihoods is None:
            raise InputError("this classifier needs light curves, and there are only their fits")
        return self.likelihoods


class Classifier(Protocol):
    """A source of P(Ia). A subclass needs only `label` and `predict`, and must be picklable.

    Attributes
    ----------
    label : str
        Its name in the dashboard's menus.
    prior_use : PriorUse
    batch_size : int
        The number of objects to give `predict` at a time.
    is_for_cosmology_only : bool
        Whether it implements `predict_for_cosmology` in place of `predict`.
    """

    label: str
    prior_use: PriorUse = PriorUse.ALL
    batch_size: int = 250
    is_for_cosmology_only: bool = False

    def predict(self, curves: LightCurveBatch, priors: Priors) -> pd.DataFrame:
        """Classify light curves. An object that it cannot classify must not stop the others.

        Parameters
        ----------
        curves : LightCurveBatch
            It may hold objects with no points.
        priors : Priors

        Returns
        -------
        DataFrame
            One row per object, in order, with `p_ia`. It may have `status`, a tuple of
            `Diagnostic` as `diagnostics`, and any other column of `classify_catalogue`'s table.
            By default `z_post` is the table's redshift, and `n_points` counts every point.
        """
        raise InputError(f"the classifier {self.label!r} is only for cosmology")

    def predict_for_cosmology(self, request: CosmologyRequest) -> Probabilities:
        """Classify the events of `request` without their brightness, as BEAMS requires."""
        curves = request.get_likelihoods().curves.select_objects(request.rows)
        table = self.predict(curves, request.priors.replace(blind=True))
        return Probabilities(table["p_ia"].to_numpy(float), get_status(table).to_numpy())

    def describe_settings(self, priors: Priors) -> dict[str, str]:
        """Return the attributes that record how a table was classified under `priors`."""
        return {"classifier": self.label}


def get_status(table: pd.DataFrame) -> pd.Series:
    """Return the status of each row of `table`, which `Classifier.predict` returned."""
    if "status" in table:
        return table["status"]
    return table["p_ia"].isna().map({False: OK, True: "the classifier gives no P(Ia)"})
