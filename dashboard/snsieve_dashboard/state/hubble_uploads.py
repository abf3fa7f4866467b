"""The user's samples and simulations on the Hubble diagram page, kept as they were given."""

from functools import cached_property

from snsieve.cosmology import published
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import map_biases
from snsieve.fit.salt import Fitter
from snsieve.fit.tables import PROBABILITY_COLUMN, as_fit_table, parse_fit_table, parse_result_table
from snsieve.io.inputs import Inputs
from snsieve.workflows.samples import Sample

type HubbleSample = Sample | published.Published


class UploadedSample:
    """A table of fits or distances, as bytes, or light curves, as `Inputs`."""

    def __init__(self, name: str, content: bytes | Inputs) -> None:
        self.name, self.content = name, content
        self.probability_columns: list[str] = []
        self.has_only_distances = False
        self._samples: dict[object, HubbleSample] = {}
        if isinstance(content, bytes):
            self._table = parse_result_table(content, name)
            columns = self._table.cells.columns
            self.probability_columns = list(filter(PROBABILITY_COLUMN.fullmatch, columns))
            self.has_only_distances = published.has_only_distances(self._table.cells)

    @property
    def has_light_curves(self) -> bool:
        return isinstance(self.content, Inputs)

    def load_sample(self, probability_column: str | None, fitter: Fitter) -> HubbleSample:
        """Return the sample, which is cached; raises `InputError` if it gives no distances.

        `probability_column` applies to a table of fits, and `fitter` to light curves.
        """
        key = fitter if self.has_light_curves else probability_column
        if key not in self._samples:
            self._samples[key] = self._create_sample(probability_column, fitter)
        return self._samples[key]

    def check_usable(self, fitter: Fitter) -> UploadedSample:
        """Return this upload if it gives distances, and raise `InputError` if not."""
        self.load_sample(next(iter(self.probability_columns), None), fitter)
        return self

    def _create_sample(self, probability_column: str | None, fitter: Fitter) -> HubbleSample:
        if isinstance(self.content, Inputs):
            return Sample.from_photometry(self.content.read(), fitter)
        if self.has_only_distances:
            return published.convert_to_published(self._table)
        columns = [probability_column] if probability_column else []
        fits = as_fit_table(self._table, self.name, columns)
        return Sample.from_table(fits.exclude_invalid_fits())


class UploadedBias:
    """The fits of simulated Ia, from which bias corrections are made."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content

    @cached_property
    def bias_map(self) -> BiasMap:
        return map_biases(parse_fit_table(self.content, self.name, []).exclude_invalid_fits().fits)

    def check_usable(self) -> UploadedBias:
        """Return this upload if it gives corrections, and raise `InputError` if not."""
        _ = self.bias_map
        return self
