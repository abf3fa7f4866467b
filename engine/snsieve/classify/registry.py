"""The registry of classifiers."""

from pathlib import Path

from snsieve.classify import reference_classifiers
from snsieve.classify.any_band_classifier import CombinedClassifier, NeuralClassifier
from snsieve.classify.base import Classifier
from snsieve.classify.network_classifier import NetworkClassifier
from snsieve.classify.neural.network import BUILT_IN_NETWORKS
from snsieve.classify.template_classifier import TemplateClassifier
from snsieve.core.errors import InputError

TEMPLATES = "templates"
NEURAL = "neural"
COMBINED = "combined"
COLUMN = "column"
ALL_IA = "all-ia"
BASE_NETWORK = "base"
DEFAULT_CLASSIFIER = TEMPLATES  # see docs/contamination.md

# By the name that the command line, study plans and saved workspaces use.
CLASSIFIERS: dict[str, Classifier] = {
    TEMPLATES: TemplateClassifier(),
    NEURAL: NeuralClassifier(),
    COMBINED: CombinedClassifier(),
    **{name: NetworkClassifier(name) for name in BUILT_IN_NETWORKS},
    "perfect": reference_classifiers.PerfectClassifier(),
    ALL_IA: reference_classifiers.AllIaClassifier(),
    COLUMN: reference_classifiers.ColumnClassifier(),
}


def register_classifier(name: str, classifier: Classifier) -> None:
    """Offer a classifier on the command line, in study plans, and in every new dashboard tab.

    Parameters
    ----------
    name : str
        Its name for `--model` and `--classifier`. It must be new.
    classifier : Classifier
    """
    if name in CLASSIFIERS:
        raise InputError(f"a classifier is already registered as {name!r}")
    CLASSIFIERS[name] = classifier


def get_classifier(name: str) -> Classifier:
    """Return the classifier that is registered as `name`, or the network in the file `name`."""
    if name in CLASSIFIERS:
        return CLASSIFIERS[name]
    if not Path(name).is_file():
        choices = ", ".join(CLASSIFIERS)
        raise InputError(f"classifier must be one of {choices} or a network's file, got {name!r}")
    return NetworkClassifier(name)


def list_catalogue_classifiers() -> list[str]:
    """Return the names of the classifiers that work outside cosmology too."""
    return [name for name, entry in CLASSIFIERS.items() if not entry.is_for_cosmology_only]
