"""Classification of many objects under the same priors."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from snsieve.classify.any_band.forecasts import FORECAST_COLUMNS, tabulate_last_detections
from snsieve.classify.any_band_classifier import NeuralClassifier
from snsieve.classify.base import OK, Classifier, get_status
from snsieve.classify.network_classifier import NetworkClassifier
from snsieve.classify.neural.network import Network
from snsieve.classify.registry import BASE_NETWORK, TEMPLATES, get_classifier
from snsieve.classify.template_classifier import REDSHIFT_EDGES, TemplateClassifier
from snsieve.core.diagnostics import tabulate_diagnostics
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.core.version import __version__
from snsieve.data.light_curves import LightCurveBatch
from snsieve.io.objects import METADATA_COLUMNS
from snsieve.io.photometry import Photometry
from snsieve.populations.priors import POPULATION, Priors
from snsieve.populations.registry import IA

NON_IA = "non-Ia"  # the type that a classifier with no other types gives
OBJECTS_PER_WORKER = 2000  # fewer are done before another process has started
COLUMNS = {
    "id": "str",
    "p_ia": "float",
    "type": "str",
    "z_post": "float",
    "chi2": "float",
    "impostor": "boolean",
    "status": "str",
    "impostor_test": "str",
    "impostor_band": "str",
    "fails_chi2_95": "boolean",
    "fails_chi2_99": "boolean",
    "ln_agn_factor": "float",
    "fit_probability": "float",
    "z_low": "float",
    "z_high": "float",
    "n_points": "Int64",
    "n_bands": "Int64",
    "notes": "str",
}


class StackedCatalogue(NamedTuple):
    """A catalogue's `table`, and as `redshift_stack` its expected counts over (type, redshift).

    Only the templates give a stack; it is None for any other classifier.
    """

    table: pd.DataFrame
    redshift_stack: xr.DataArray | None


def classify_catalogue(
    photometry: Photometry,
    priors: Priors = POPULATION,
    *,
    classifier: str | Classifier = TEMPLATES,
    workers: int = 1,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Classify every object of a table.

    Parameters
    ----------
    photometry : Photometry
    priors : Priors
    classifier : str or Classifier
        A classifier, its registered name, or a network's file.
    workers : int
        The number of processes. A script that asks for more than one needs a `__main__` guard.
    progress : callable, optional
        Takes the completed fraction, and may raise to cancel.

    Returns
    -------
    DataFrame
        One row per object, as `snsieve classify` writes it. `status` is "ok", or says why the
        object has no result.
    """
    classifier = get_classifier(classifier) if isinstance(classifier, str) else classifier
    object_count, tables = len(photometry.objects), []
    classify_batch = partial(_classify_batch, classifier, priors)
    workers = min(workers, object_count // max(OBJECTS_PER_WORKER, 8 * classifier.batch_size))
    size = classifier.batch_size
    batches = photometry.iterate_batches(size) if object_count > size else [photometry]
    for table in map_in_order(classify_batch, batches, workers):
        tables.append(table)
        if progress:
            progress(min(len(tables) * size / object_count, 1))
    table = pd.concat(tables, ignore_index=True)
    table.attrs = classifier.describe_settings(priors) | {"version": __version__}
    return table


def classify_with_network(
    photometry: Photometry, network: Network | str = BASE_NETWORK
) -> pd.DataFrame:
    """Classify every object of a table with a recurrent network.

    Parameters
    ----------
    photometry : Photometry
    network : Network or str
        A network, or its name or file.

    Returns
    -------
    DataFrame
        As from `classify_catalogue`. A network tells only Ia from the rest, so most columns are
        empty.
    """
    return classify_catalogue(photometry, classifier=NetworkClassifier(network))


def classify_and_stack(
    photometry: Photometry, priors: Priors, name: str, progress: ProgressCallback | None = None
) -> StackedCatalogue:
    """Classify `photometry` under `priors` with the classifier `name`, and stack its redshifts.

    `progress` is as for `classify_catalogue`.
    """
    classifier = get_classifier(name)
    if isinstance(classifier, TemplateClassifier):
        classifier = replace(classifier, bins_redshifts=True)
    table = classify_catalogue(photometry, priors, classifier=classifier, progress=progress)
    if "redshift_posterior" not in table:
        return StackedCatalogue(table, None)
    centres = (REDSHIFT_EDGES[1:] + REDSHIFT_EDGES[:-1]) / 2
    counts = sum(table.pop("redshift_posterior").dropna())
    stack = xr.DataArray(counts, {"type": priors.type_names, "redshift": centres})
    return StackedCatalogue(table, stack)


def _classify_batch(classifier: Classifier, priors: Priors, photometry: Photometry) -> pd.DataFrame:
    """Classify `photometry`, and add the columns that `classifier` does not give."""
    curves = LightCurveBatch.from_photometry(photometry)
    table, ids = classifier.predict(curves, priors).reset_index(drop=True), curves.objects["id"]
    if isinstance(classifier, TemplateClassifier):
        table = NeuralClassifier().add_forecasts(curves, priors, table)
    status = get_status(table)
    status = ids.map(curves.problems).fillna(status) if curves.problems else status
    diagnostics = table.pop("diagnostics") if "diagnostics" in table else [()] * len(table)
    notes = tabulate_diagnostics(curves.list_diagnostics(diagnostics))
    defaults = {"type": np.where(table["p_ia"] > 0.5, IA, NON_IA)}
    defaults |= {"z_post": curves.objects["z"].to_numpy(), "n_points": curves.counts}
    table = table.assign(**{name: values for name, values in defaults.items() if name not in table})
    # Later columns follow those that earlier releases wrote.
    forecasts = table.loc[:, "phase" : FORECAST_COLUMNS[-1]] if "phase_mjd" in table else table[[]]
    table = table.drop(columns=forecasts.columns)
    table = table.where(status == OK).assign(id=ids, status=status, notes=notes["notes"])
    table = table.reindex(columns=[*COLUMNS, *table.columns.difference(COLUMNS, sort=False)])
    table = table.astype(COLUMNS).join(curves.objects[METADATA_COLUMNS])
    table = table.assign(note_codes=notes["note_codes"])
    return table.join([tabulate_last_detections(curves), forecasts.where(status == OK, axis=0)])
