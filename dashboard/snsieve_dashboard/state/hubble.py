"""The samples of the Hubble diagram page, and the analysis that its choices describe."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import param

from snsieve.classify.registry import ALL_IA, COLUMN, DEFAULT_CLASSIFIER
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback
from snsieve.cosmology import published
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.dark_energy import DEFAULT_CMB_SHIFT_PRIOR, Universe
from snsieve.cosmology.settings import Bbc
from snsieve.fit.cuts import Cuts
from snsieve.populations.priors import Priors
from snsieve.simulate.scenarios import SCENARIOS
from snsieve.storage.priors import find_changed_priors
from snsieve.workflows import cosmology
from snsieve.workflows.corrections import (
    BIAS_FILES,
    DES_SN5YR,
    DES_SN5YR_CUTS,
    SIMULATION_BBC,
    prepared_bias,
)
from snsieve.workflows.precomputed import draw_sample
from snsieve_dashboard.state.fitting import FitState
from snsieve_dashboard.state.hubble_choices import (
    BAO_AND_CMB,
    BIAS_MAPS,
    DISPLAY_KEYS,
    NO_BIAS,
    SAMPLES,
    HubbleChoices,
    list_classifier_options,
)
from snsieve_dashboard.state.hubble_uploads import HubbleSample, UploadedBias, UploadedSample
from snsieve_dashboard.state.saved_state import NO_SELECTION, create_unique_label, set_options

COLUMN_PREFIX = "column "  # a classifier's value is this and the name of a probability column
PER_SAMPLE_KEYS = ("classifier", "contaminants", "bias")
BUILT_IN_SAMPLES_KEY = ""  # the built-in samples share their choices
NO_SAMPLE_MESSAGE = "No sample is open. Upload one, or choose one from the menu"


@dataclass(frozen=True, eq=False)
class HubbleResult:
    """`settings` holds the sample's name and every choice that gave `outcome`, as JSON values."""

    sample: HubbleSample
    outcome: cosmology.CosmologyResult
    settings: dict[str, Any]


class HubbleState(param.Parameterized):
    """Each upload stays in its menu, and each uploaded sample keeps its own `PER_SAMPLE_KEYS`."""

    result = param.ClassSelector(class_=HubbleResult)
    pinned = param.Dict(None, allow_None=True, doc="The result of `summarise_result`.")

    def __init__(self, fitting: FitState) -> None:
        super().__init__()
        self.choices, self._fitting = HubbleChoices(), fitting
        self.samples: dict[str, UploadedSample] = {}
        self.biases: dict[str, UploadedBias] = {}
        self.choices_by_sample: dict[str, dict[str, Any]] = {}
        self._draw_sample = lru_cache(maxsize=1)(draw_sample)
        self.choices.param.watch(self._switch_sample, "source", precedence=0)
        self.choices.param.watch(self._match_cuts, "bias", precedence=0)

    @property
    def is_simulated(self) -> bool:
        return self.choices.source in SCENARIOS

    @property
    def has_fits(self) -> bool:
        """Whether the sample has SALT fits, to which cuts and classifiers apply."""
        upload = self.samples.get(self.choices.source)
        return self.is_simulated or bool(upload and not upload.has_only_distances)

    def add_sample(self, upload: UploadedSample, label: str = "") -> str:
        """Add `upload` to the menu, select it, and return its label."""
        label = self._find_label(label or f"Yours: {upload.name}", upload, self.samples)
        self.samples[label] = upload
        columns = [COLUMN_PREFIX + column for column in upload.probability_columns]
        fallback = DEFAULT_CLASSIFIER if upload.has_light_curves else ALL_IA
        # The built-in simulations do not describe another survey.
        defaults = {"classifier": next(iter(columns), fallback), "contaminants": H12}
        self.choices_by_sample.setdefault(label, defaults | {"bias": NO_BIAS})
        self.select_sample(label)
        return label

    def add_bias(self, upload: UploadedBias, label: str = "") -> str:
        """Add `upload` to the menu, select it, and return its label."""
        label = self._find_label(label or f"Uploaded: {upload.name}", upload, self.biases)
        self.biases[label] = upload
        set_options(self.choices, "bias", BIAS_MAPS | {key: key for key in self.biases}, label)
        return label

    def select_sample(self, source: str) -> None:
        """Select `source`, which may be `NO_SELECTION`."""
        labels = [*self.samples, *([NO_SELECTION] if source == NO_SELECTION else [])]
        set_options(self.choices, "source", {label: label for label in labels} | SAMPLES, source)

    def create_analysis(self, priors: Priors) -> Callable[[ProgressCallback], HubbleResult]:
        """Return the computation for the present choices, which any thread may run."""
        choices = self.choices
        if choices.source == NO_SELECTION:
            raise InputError(NO_SAMPLE_MESSAGE)
        upload, uploaded_bias = self.samples.get(choices.source), self.biases.get(choices.bias)
        column = None
        if choices.classifier.startswith(COLUMN_PREFIX):
            column = choices.classifier.removeprefix(COLUMN_PREFIX)
        load_sample: Callable[[], HubbleSample]
        if upload:
            load_sample = partial(upload.load_sample, column, self._fitting.create_fitter())
        elif self.is_simulated:
            load_sample = partial(self._draw_sample, choices.source, choices.seed)
        else:
            load_sample = partial(published.read_diagram, choices.source)
        universe = Universe(
            omega_m=(choices.omega_m, choices.omega_m_err) if choices.prior == "Ωm" else None,
            cmb_shift=DEFAULT_CMB_SHIFT_PRIOR if choices.prior == "CMB shift" else None,
        )
        if choices.prior == BAO_AND_CMB:
            centre = SCENARIOS[choices.source].cosmology if self.is_simulated else None
            universe = Universe("w0wa", bao="desi-dr2", cmb="planck", centre=centre)
        contaminants, bias_name = choices.contaminants, choices.bias
        if contaminants == cosmology.FROM_SIMULATION and bias_name == DES_SN5YR:
            contaminants = DES_SN5YR
        bbc = (Bbc() if upload else SIMULATION_BBC).replace(
            chauvenet=choices.chauvenet,
            min_p_ia=choices.min_p_ia,
            keep_uncorrected=choices.keep_uncorrected,
            # The page's own simulations are for trying out cuts, so a mismatch only warns.
            allow_bias_mismatch=choices.allow_bias_mismatch or not upload,
        )
        create_choices = partial(
            cosmology.Choices,
            classifier=COLUMN if column else choices.classifier,
            priors=priors,
            cuts=self._fitting.create_cuts(),
            bbc=bbc,
            contaminants=contaminants,
            rate=choices.rate,
            brighter=choices.brighter,
            universe=universe,
        )
        settings = self._describe_settings(priors)

        def run_analysis(progress: ProgressCallback) -> HubbleResult:
            sample = load_sample()
            if isinstance(sample, published.Published):
                return HubbleResult(sample, cosmology.analyse_published(sample, universe), settings)
            bias = prepared_bias(bias_name) if bias_name in BIAS_FILES else None
            bias = uploaded_bias.bias_map if uploaded_bias else bias
            outcome = cosmology.analyse_sample(sample, create_choices(bias=bias), progress)
            return HubbleResult(sample, outcome, settings)

        return run_analysis

    def _describe_settings(self, priors: Priors) -> dict[str, Any]:
        """Return the sample's name, and the settings that apply to it."""
        values = self.choices.get_values()
        name = next(k for k, v in self.choices.param.source.names.items() if v == values["source"])
        unused_keys = {"source", *DISPLAY_KEYS}
        if not self.is_simulated:
            unused_keys |= {"seed", "rate", "brighter"}
        if not self.has_fits:
            unused_keys |= values.keys() - {"prior", "omega_m", "omega_m_err"}
        settings = {"sample": name} | {k: v for k, v in values.items() if k not in unused_keys}
        if self.has_fits:
            settings["fitting"] = self._fitting.get_values()
            settings["priors"] = find_changed_priors(priors)
        return settings

    @staticmethod
    def _find_label(label: str, upload: UploadedSample | UploadedBias, uploads: dict) -> str:
        """Return `label` made unique, unless it already holds the same content."""
        is_repeat = label in uploads and uploads[label].content == upload.content
        return label if is_repeat else create_unique_label(label, uploads)

    def _match_cuts(self, event: Any) -> None:
        """Move the limit on the error of x1 to the new corrections', unless it was edited."""
        old, new = (
            DES_SN5YR_CUTS if name == DES_SN5YR else Cuts() for name in (event.old, event.new)
        )
        if self._fitting.max_x1_err == old.max_x1_err:
            self._fitting.max_x1_err = new.max_x1_err

    def _switch_sample(self, event: Any) -> None:
        old_key, new_key = (
            source if source in self.samples else BUILT_IN_SAMPLES_KEY
            for source in (event.old, event.new)
        )
        if old_key == new_key:
            return
        self.choices_by_sample[old_key] = {k: getattr(self.choices, k) for k in PER_SAMPLE_KEYS}
        values = self.choices_by_sample[new_key]
        columns = self.samples[new_key].probability_columns if new_key else []
        options = {f"Column {column}": COLUMN_PREFIX + column for column in columns}
        options |= list_classifier_options()
        set_options(self.choices, "classifier", options, values["classifier"])
        self.choices.param.update(values)
