"""The simulations that BBC needs: of Ia for its bias corrections, and of contaminants."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import pandas as pd

import snsieve_assets
from snsieve.classify.base import Classifier
from snsieve.classify.registry import BASE_NETWORK, DEFAULT_CLASSIFIER, TEMPLATES, get_classifier
from snsieve.core.errors import InputError
from snsieve.core.parallel import ProgressCallback, map_in_order
from snsieve.cosmology.bias import BiasMap
from snsieve.cosmology.bias_builder import BIAS_TRUTH_COLUMNS
from snsieve.cosmology.settings import Bbc
from snsieve.fit.cuts import Cuts
from snsieve.fit.tables import COVARIANCE_COLUMNS, DISTANCE_INPUT_COLUMNS
from snsieve.fit.truth import TRUTH_COLUMNS
from snsieve.populations.ia import DUSTY_IA
from snsieve.simulate.events import count_explosions
from snsieve.simulate.rolling import DEFAULT_SURVEYS, Simulation
from snsieve.simulate.scenarios import SCENARIOS, Scenario
from snsieve.simulate.surveys import RollingSurvey, load_survey
from snsieve.workflows.samples import Sample

SIMULATION_BBC = Bbc(lensing=0.0, fixed=("gamma",))  # the 2021 scenarios have no lensing or step
# These seeds are far from each other, and from any that a user is likely to choose.
BIAS_SEED = 2_000_000
CONTAMINANT_SEED = 3_000_000
PLANCK_OMEGA_M_PRIOR = (0.311, 0.010)  # the mean and σ of the prior on Ωm of Vincenzi et al. (2021)
# The surveys, subsamples and cuts of DES-SN5YR (Vincenzi et al. 2024).
DES_SN5YR = "des-sn5yr"
DES_SN5YR_SURVEYS = (DES_SN5YR, "foundation", "cfa-csp")
DES_SN5YR_BBC = Bbc(
    lensing=0.0,
    groups=dict.fromkeys([5, 61, 62, 63, 65, 66], 64),
    field_groups=(("X3", "C3"),),
)
DES_SN5YR_CUTS = Cuts(first_phase=5, last_phase=5, max_x1_err=1.15)  # as in the Dovekie release
DUSTY_SCENARIO = SCENARIOS["ia-only"].replace(name="dust-based Ia", ia=DUSTY_IA)
EXPLOSIONS_PER_CHUNK = 15_000  # about a second's work
BUILT_IN_SIMULATION = "built-in"
BIAS_FILES = {BUILT_IN_SIMULATION: "bias.nc", DES_SN5YR: "bias-des-sn5yr.nc"}
CUT_COLUMNS = ["t0_err", "fitprob", "snr_second_band", "first_phase", "last_phase"]
SAVED_COLUMNS = [*DISTANCE_INPUT_COLUMNS, *COVARIANCE_COLUMNS, *CUT_COLUMNS]
SAVED_COLUMNS += ["idsurvey", *TRUTH_COLUMNS]
HOST_COLUMNS = ["field", "host_logmass"]
BIAS_COLUMNS = [
    *BIAS_TRUTH_COLUMNS,
    "sim_x0",
    "sim_mu",
    "sim_av",
    "sim_rv",
    "sim_mass_step",
    "snr_max",
]


def simulate_fits(
    scenario: Scenario,
    realisations: int,
    seed: int,
    *,
    surveys: Sequence[str] = DEFAULT_SURVEYS,
    cuts: Cuts | None = None,
    classifiers: Sequence[str] = (),
    workers: int = 1,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Simulate surveys and fit their light curves, for a bias map or a contaminant model.

    Parameters
    ----------
    scenario : Scenario
    realisations : int
        The number of times that the surveys are simulated.
    seed : int
    surveys : sequence of str
        As `load_survey` takes them.
    cuts : Cuts, optional
        By default, `Cuts()`.
    classifiers : sequence of str
        Registered names or networks' files. Each adds a column of P(Ia) under that name.
    workers, scheduler
        As for `map_in_order`.
    progress : callable, optional
        Takes the completed fraction, and may raise to cancel.

    Returns
    -------
    DataFrame
        The `SAVED_COLUMNS` of the fits that pass `cuts`. If `scenario` has Ia, it also has the true
        parameters that `map_biases` needs.
    """
    simulation = Simulation(scenario, [load_survey(name) for name in surveys], seed)
    # A worker process has only the built-in classifiers in its registry.
    classifiers_by_name = {name: get_classifier(name) for name in classifiers}
    fit_chunk = partial(fit_simulated_chunk, simulation, cuts or Cuts(), classifiers_by_name)
    chunks, tables = range(realisations * simulation.chunk_count), []
    for table in map_in_order(fit_chunk, chunks, workers, scheduler):
        tables.append(table)
        if progress:
            progress(len(tables) / len(chunks))
    fits = pd.concat(tables, ignore_index=True)
    fits.attrs |= {key: simulation.describe_settings()[key] for key in ["scenario", "surveys"]}
    return fits


def fit_simulated_chunk(
    simulation: Simulation, cuts: Cuts, classifiers: Mapping[str, Classifier], chunk_index: int
) -> pd.DataFrame:
    """Return chunk `chunk_index` of `simulate_fits`, for `simulation`, `cuts` and `classifiers`."""
    sample = Sample.from_light_curves(simulation.simulate_chunk(chunk_index), cuts)
    bias_columns = BIAS_COLUMNS if simulation.scenario.ia.rate else []
    p_ia = {name: sample.classify_events(entry).p_ia for name, entry in classifiers.items()}
    return sample.table.filter(SAVED_COLUMNS + HOST_COLUMNS + bias_columns).assign(**p_ia)


def create_bias_simulation(scenario: Scenario, survey: RollingSurvey, seed: int) -> Simulation:
    """Return a simulation of `survey`, whose area is scaled to `EXPLOSIONS_PER_CHUNK` Ia."""
    count = count_explosions(scenario.template_ia, scenario, survey).counts[-1]
    fields = survey.fields.assign(area=survey.fields["area"] * EXPLOSIONS_PER_CHUNK / count)
    return Simulation(scenario, [replace(survey, fields=fields)], seed)


@cache
def prepared_bias(name: str = BUILT_IN_SIMULATION) -> BiasMap:
    """Load built-in bias corrections.

    Parameters
    ----------
    name : {"built-in", "des-sn5yr"}
        The 5D corrections of the simulated surveys "des" and "low-z", with SALT3 and the default
        cuts; or the 4D corrections of the real DES-SN5YR sample.

    Returns
    -------
    BiasMap
    """
    if name not in BIAS_FILES:
        raise InputError(f"name must be {' or '.join(BIAS_FILES)}, got {name!r}")
    return BiasMap.from_file(snsieve_assets.HUBBLE / BIAS_FILES[name])


@cache
def load_shipped_fits(file_name: str) -> pd.DataFrame:
    """Return the table `file_name` of the assets' `hubble/`, in double precision. It is shared."""
    table = pd.read_parquet(snsieve_assets.HUBBLE / file_name)
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float))


def load_default_contaminants(
    classifier: str = DEFAULT_CLASSIFIER, name: str = BUILT_IN_SIMULATION
) -> pd.DataFrame:
    """Load the fits of the simulated contaminants that go with the bias corrections `name`.

    Their `p_ia` is the Base network's, or the templates' for "built-in" with that `classifier`.
    """
    if name == DES_SN5YR:
        return load_shipped_fits("contaminants-des-sn5yr.parquet").rename(
            columns={BASE_NETWORK: "p_ia"}
        )
    table = load_shipped_fits("contaminants.parquet")
    return table.rename(columns={TEMPLATES if classifier == TEMPLATES else BASE_NETWORK: "p_ia"})
