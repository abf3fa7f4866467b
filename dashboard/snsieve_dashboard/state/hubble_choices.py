"""The controls of the Hubble diagram page."""

from typing import Any

import param

from snsieve.classify.registry import CLASSIFIERS, COLUMN, DEFAULT_CLASSIFIER, TEMPLATES
from snsieve.cosmology import published
from snsieve.cosmology.contaminants import H12
from snsieve.simulate.scenarios import SCENARIOS
from snsieve.workflows import cosmology
from snsieve.workflows.corrections import DES_SN5YR, PLANCK_OMEGA_M_PRIOR
from snsieve.workflows.precomputed import MAX_RATE
from snsieve_dashboard.state.saved_state import SavedState

SAMPLES = {f"Simulated: {name}": name for name in SCENARIOS}
SAMPLES |= {f"Real: {title}": name for name, title in published.BUILT_IN_DIAGRAMS.items()}
BUILT_IN_BIAS = "built-in"
NO_BIAS = "none"
BIAS_MAPS = {"Built-in, for the simulated DES": BUILT_IN_BIAS, "For the real DES-SN5YR": DES_SN5YR}
BIAS_MAPS["None"] = NO_BIAS
BAO_AND_CMB = "DESI DR2 + Planck"
DISPLAY_KEYS = ("colour", "against")  # they change no number


def list_classifier_options() -> dict[str, str]:
    """Return the registered classifiers' names by their labels in the menu."""
    labels = {name: entry.label for name, entry in CLASSIFIERS.items() if name != COLUMN}
    labels[TEMPLATES] = "Templates, blind to brightness"
    return {label: name for name, label in labels.items()}


class HubbleChoices(SavedState):
    # `source` is first, because a change of it sets `classifier`, `contaminants` and `bias`.
    saved_keys = (
        *("source", "seed", "classifier", "contaminants", "rate", "brighter", "chauvenet"),
        *("min_p_ia", "bias", "keep_uncorrected", "prior", "omega_m", "omega_m_err"),
        "allow_bias_mismatch",
        *DISPLAY_KEYS,
    )

    source = param.Selector(
        objects=SAMPLES,
        label="Sample",
        doc="A simulated DES survey with a nearby anchor, published distances, or your own.",
    )
    seed = param.Integer(0, bounds=(0, None))
    classifier = param.Selector(
        default=DEFAULT_CLASSIFIER,
        objects=[DEFAULT_CLASSIFIER],
        label="Classifier",
        doc="What gives P(Ia). The templates follow every prior. A network "
        "is much faster on a new sample.",
    )
    contaminants = param.Selector(
        objects={
            "From a simulation": cosmology.FROM_SIMULATION,
            "Fitted (H12)": H12,
            "None: no BEAMS": None,
        },
        label="Contaminant model",
        doc="Where BEAMS expects non-Ia to lie. With none, every event counts as a Ia.",
    )
    rate = param.Number(
        1.0,
        bounds=(0, MAX_RATE),
        step=0.05,
        label="Contaminants' rate, ×",
        doc="Multiplies the number of simulated non-Ia.",
    )
    brighter = param.Number(
        0.0,
        bounds=(-1, 1.5),
        step=0.05,
        label="Contaminants brighter by, mag",
        doc="Moves the simulated non-Ia. The same ones are found, and their P(Ia) stays.",
    )
    chauvenet = param.Boolean(
        label="Chauvenet's criterion", doc="Rejects outliers beyond about 3.7σ before the fit."
    )
    min_p_ia = param.Number(
        0.0,
        bounds=(0, 0.99),
        step=0.01,
        label="Cut at P(Ia)",
        doc="BEAMS needs no such cut; 0 keeps every event.",
    )
    bias = param.Selector(
        objects=BIAS_MAPS,
        label="Bias corrections",
        doc="They undo selection effects. The built-in ones suit our simulated survey and "
        "the default cuts. Those of DES-SN5YR suit that survey's own table of fits.",
    )
    keep_uncorrected = param.Boolean(
        label="Keep events with no correction", doc="They are otherwise dropped, as SNANA does."
    )
    allow_bias_mismatch = param.Boolean(
        label="Allow a bias mismatch",
        doc="For your own sample, corrections that were made for other surveys, cuts or SALT "
        "model then give a warning, not an error.",
    )
    prior = param.Selector(
        objects=["Ωm", "CMB shift", BAO_AND_CMB, "None"],
        label="Outside knowledge",
        doc="Supernovae alone leave a long valley in Ωm and w. With BAO and the CMB, w may also "
        "change with time.",
    )
    omega_m = param.Number(
        PLANCK_OMEGA_M_PRIOR[0],
        bounds=(0.1, 0.5),
        step=0.001,
        label="Prior on Ωm",
        doc="Its mean. The simulations have 0.311.",
    )
    omega_m_err = param.Number(
        PLANCK_OMEGA_M_PRIOR[1],
        bounds=(0.002, 0.1),
        step=0.002,
        label="Its σ",
        doc="Planck's is 0.010.",
    )
    colour = param.Selector(
        objects=["P(Ia)", "BEAMS", "True type"],
        doc="Colour by the classifier's P(Ia), by the posterior after the fit, or by the truth.",
    )
    against = param.Selector(
        objects={
            "Redshift": "z",
            "x1": "x1",
            "c": "c",
            "Residual, mag": "residual",
            "Host mass, log M☉": "host_logmass",
        },
        label="Bin by",
        doc="The property by which events are binned.",
    )

    def __init__(self) -> None:
        super().__init__()
        self.param.classifier.objects = list_classifier_options()

    def get_values(self) -> dict[str, Any]:
        """Return the saved values, with `allow_bias_mismatch` only if it is set.

        A workspace that does not use it is then saved with the keys that it was opened with.
        """
        values = super().get_values()
        if not self.allow_bias_mismatch:
            del values["allow_bias_mismatch"]
        return values
