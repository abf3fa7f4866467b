"""Single visits that are integrated together, against each one's own converged integration."""

import numpy as np
import pandas as pd
import pytest

import snsieve
from snsieve.classify.analysis import analyse_candidate
from snsieve.classify.candidate import iterate_candidates
from snsieve.data.light_curves import LightCurveBatch

VISIT_COUNT = 24


def read_random_visits(seed):
    """Return visits with their own times, dust, positions and redshift priors."""
    rng, bands = np.random.default_rng(seed), ["desr", "desi", "desz"]
    survey = snsieve.Survey.from_depths(dict.fromkeys(bands, 23.5))
    sample = snsieve.simulate_flux_limited_sample(survey, VISIT_COUNT, photoz_sigma=0.1, seed=seed)
    ids = np.arange(VISIT_COUNT).astype(str)
    points = {"id": ids.repeat(3), "band": np.tile(bands, VISIT_COUNT), "zp": 27.5}
    points["mjd"] = 60000 + rng.uniform(0, 2, 3 * VISIT_COUNT)
    points |= {name: sample[name].values.ravel() for name in ["flux", "fluxerr"]}
    objects = {"id": ids, "z": sample["redshift"].values}
    objects["zerr"] = rng.choice([0, 0.03, 0.1, 0.3], VISIT_COUNT)
    for name, limits in {"mwebv": (0, 0.2), "ra": (0, 360), "dec": (-80, 80)}.items():
        objects[name] = rng.uniform(*limits, VISIT_COUNT)
    return snsieve.read_photometry(pd.DataFrame(points), objects=pd.DataFrame(objects))


@pytest.mark.parametrize("model", ["POPULATION", "PAPER"])
def test_catalogue_of_visits_matches_converged_integration(model):
    photometry, priors = read_random_visits(seed=1), getattr(snsieve, model)
    table = snsieve.classify_catalogue(photometry, priors)
    candidates = iterate_candidates(LightCurveBatch.from_photometry(photometry))
    expected = [analyse_candidate(each, priors, precise=True).evidence for each in candidates]
    assert table["p_ia"].tolist() == pytest.approx([e.p_ia[0] for e in expected], abs=0.01)
    medians = [evidence.compute_redshift_quantiles(0.5) for evidence in expected]
    assert table["z_post"].tolist() == pytest.approx(medians, abs=0.005)


@pytest.mark.parametrize("changes", [{}, {"rates": True}, {"blind": True}])
def test_result_of_a_visit_does_not_depend_on_other_visits(changes):
    photometry, priors = read_random_visits(seed=2), snsieve.POPULATION.replace(**changes)
    expected = snsieve.classify_catalogue(photometry, priors).set_index("id").loc[:, :"note_codes"]
    for ids in (["3"], ["0", "11", "20"]):
        actual = snsieve.classify_catalogue(photometry.only(ids), priors).set_index("id")
        pd.testing.assert_frame_equal(actual[expected.columns], expected.loc[ids], rtol=1e-9)
