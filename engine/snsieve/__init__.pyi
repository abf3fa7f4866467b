from .classify.analysis import analyse_candidate
from .classify.base import Classifier
from .classify.bayesian.impostor_simulation import Conditions, simulate_impostor_tests
from .classify.neural.network import Network, load_network
from .classify.registry import register_classifier
from .core.diagnostics import Diagnostic
from .core.errors import InputError
from .core.version import __version__
from .cosmology.bbc import fit_bbc
from .cosmology.bias_builder import map_biases
from .cosmology.dark_energy import Universe, fit_cosmology
from .cosmology.diagram import Diagram, systematic_covariance
from .cosmology.measure import MeasurementWarning, measure, measure_published
from .cosmology.published import read_diagram
from .cosmology.salt2mu import read_salt2mu
from .cosmology.settings import Bbc
from .data.bandpass import Bandpass
from .data.light_curves import LightCurveBatch
from .data.redshift import NO_REDSHIFT, Gaussian, Range, Spectroscopic, Tabulated
from .fit.cuts import Cuts
from .fit.salt import Fitter
from .fit.tables import as_fit_table, read_fit_table
from .io.brokers import fetch_photometry
from .io.examples import read_example
from .io.photometry import Photometry, read_photometry
from .models.cosmology import Cosmology
from .models.cube import template_cube
from .models.template_library import load_templates
from .populations.ia import DUSTY_IA
from .populations.priors import PAPER, POPULATION, YOUNG, Age, Dust, Priors, Selection, TypePrior
from .populations.rates import VolumetricRate
from .populations.registry import Group, TransientClass, get_class, list_classes, register_class
from .simulate.flux_limited import simulate_flux_limited_sample
from .simulate.rolling import simulate_light_curves
from .simulate.scenarios import SCENARIOS, Scenario
from .simulate.single_epoch import Survey, simulate_survey
from .simulate.surveys import load_survey
from .storage.priors import load_priors, priors_from_values, save_priors
from .storage.team.store import TeamStore
from .storage.workspace import load_workspace
from .studies.contamination.plan import load_plan
from .studies.contamination.study import contamination_study
from .studies.single_epoch import single_epoch_study
from .workflows.candidate import classify_candidate, decide_impostor, pick_candidate
from .workflows.catalogue import classify_catalogue, classify_with_network
from .workflows.corrections import prepared_bias
from .workflows.cosmology import Choices, CosmologyResult, analyse_sample
from .workflows.fits import fit_catalogue, fit_sample
from .workflows.follow_up import create_target_list, rank_targets
from .workflows.forecasts import next_observation
from .workflows.hubble_residuals import classify_sample, contamination_and_efficiency
from .workflows.own_survey.analysis import analyse_surveys
from .workflows.own_survey.description import describe_survey
from .workflows.precomputed import draw_sample
from .workflows.rates import compute_volumetric_rates, count_types
from .workflows.samples import Sample
from .workflows.sensitivity import prior_sensitivity
from .workflows.team import save_candidates

__all__ = [
    "DUSTY_IA",
    "NO_REDSHIFT",
    "PAPER",
    "POPULATION",
    "SCENARIOS",
    "YOUNG",
    "Age",
    "Bandpass",
    "Bbc",
    "Choices",
    "Classifier",
    "Conditions",
    "Cosmology",
    "CosmologyResult",
    "Cuts",
    "Diagnostic",
    "Diagram",
    "Dust",
    "Fitter",
    "Gaussian",
    "Group",
    "InputError",
    "LightCurveBatch",
    "MeasurementWarning",
    "Network",
    "Photometry",
    "Priors",
    "Range",
    "Sample",
    "Scenario",
    "Selection",
    "Spectroscopic",
    "Survey",
    "Tabulated",
    "TeamStore",
    "TransientClass",
    "TypePrior",
    "Universe",
    "VolumetricRate",
    "__version__",
    "analyse_candidate",
    "analyse_sample",
    "analyse_surveys",
    "as_fit_table",
    "classify_candidate",
    "classify_catalogue",
    "classify_sample",
    "classify_with_network",
    "compute_volumetric_rates",
    "contamination_and_efficiency",
    "contamination_study",
    "count_types",
    "create_target_list",
    "decide_impostor",
    "describe_survey",
    "draw_sample",
    "fetch_photometry",
    "fit_bbc",
    "fit_catalogue",
    "fit_cosmology",
    "fit_sample",
    "get_class",
    "list_classes",
    "load_network",
    "load_plan",
    "load_priors",
    "load_survey",
    "load_templates",
    "load_workspace",
    "map_biases",
    "measure",
    "measure_published",
    "next_observation",
    "pick_candidate",
    "prepared_bias",
    "prior_sensitivity",
    "priors_from_values",
    "rank_targets",
    "read_diagram",
    "read_example",
    "read_fit_table",
    "read_photometry",
    "read_salt2mu",
    "register_class",
    "register_classifier",
    "save_candidates",
    "save_priors",
    "simulate_flux_limited_sample",
    "simulate_impostor_tests",
    "simulate_light_curves",
    "simulate_survey",
    "single_epoch_study",
    "systematic_covariance",
    "template_cube",
]
