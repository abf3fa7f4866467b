"""SALT fits with a free redshift."""

from dataclasses import replace

import numpy as np
import pytest
import sncosmo

import snsieve
from snsieve.workflows.corrections import SIMULATION_BBC


@pytest.fixture(scope="module")
def curves():
    curves = snsieve.simulate_light_curves("ia-only", ["des"], number=800, seed=9)
    return curves.select_objects(snsieve.fit_sample(curves)["passes_cuts"].to_numpy())


def assign_photoz(curves, sigma):
    z = curves.objects["z"] + sigma * np.random.default_rng(0).normal(size=len(curves))
    return replace(curves, objects=curves.objects.assign(z=z.clip(0.01), zerr=sigma))


@pytest.mark.parametrize("sigma", [0.03, np.nan])
def test_distance_pulls_have_unit_width(curves, sigma):
    fits = snsieve.fit_sample(assign_photoz(curves, sigma))
    assert fits["passes_cuts"].mean() > 0.9
    z_pulls = ((fits["z"] - curves.objects["z"]) / fits["zerr"]).dropna()
    assert np.diff(z_pulls.quantile([0.16, 0.84]))[0] / 2 == pytest.approx(1, abs=0.15)
    bbc = SIMULATION_BBC.replace(
        alpha=0.167, sigma_int=0.09, fixed=("alpha", "beta", "gamma", "sigma_int")
    )
    table = snsieve.as_fit_table(fits).fits
    result = snsieve.fit_bbc(table, bbc, None, None)
    assert result["reduced_chi2"] == pytest.approx(1, abs=0.2)
    assert "fitted_redshifts" in result.attrs["input_warning_codes"]


def test_distance_variance_matches_sampled_covariance(curves):
    from snsieve.cosmology.tripp import Events

    table = snsieve.as_fit_table(snsieve.fit_sample(assign_photoz(curves, 0.05))).fits[:5]
    variance = Events.from_table(table, SIMULATION_BBC).compute_measurement_variance(
        np.array([1, 0.15, -3])
    )
    for row, expected in zip(table.itertuples(), variance, strict=True):
        covariance = np.zeros((4, 4))
        covariance[np.triu_indices(4, 1)] = (
            row.cov_x0_x1,
            row.cov_x0_c,
            row.cov_z_x0,
            row.cov_x1_c,
            row.cov_z_x1,
            row.cov_z_c,
        )
        covariance += covariance.T + np.diag([row.x0_err, row.x1_err, row.c_err, row.zerr]) ** 2
        offsets = (
            np.random.default_rng(0).normal(size=(20_000, 4)) @ np.linalg.cholesky(covariance).T
        )
        x0, x1, c, z = ([row.x0, row.x1, row.c, row.z_hd] + offsets / 100).T
        mu = (
            -2.5 * np.log10(x0)
            + 0.15 * x1
            - 3 * c
            - snsieve.Cosmology().compute_distance_modulus(z)
        )
        assert 100**2 * mu.var() == pytest.approx(expected, rel=0.04)


def test_redshift_matches_sncosmo(data_directory, curves):
    selected = assign_photoz(curves, 0.05).select_objects(
        curves.objects["z"].between(0.3, 0.4).to_numpy()
    )
    fits = snsieve.fit_sample(selected := selected.select_objects(np.arange(4)))
    model = sncosmo.Model(sncosmo.get_source("salt3", "2.0"), [sncosmo.F99Dust()], ["mw"], ["obs"])
    for row, (_, points) in zip(fits.itertuples(), selected.points().groupby("id"), strict=True):
        points = points[((points["mjd"] - row.t0) / (1 + row.z)).between(-15, 45)]
        bands = {band.name: sncosmo.Bandpass(band.wave, band.trans) for band in selected.bands}
        table = {name: points[name].to_numpy() for name in ["mjd", "flux", "fluxerr", "zp"]}
        table |= {
            "band": np.array([bands[b] for b in points["band"]]),
            "zpsys": np.full(len(points), "ab"),
        }
        model.set(z=row.z, t0=row.t0, x0=row.x0, x1=row.x1, c=row.c, mwebv=row.mwebv)
        options = {"guess_amplitude": False, "guess_t0": False, "guess_z": False, "modelcov": True}
        result, fitted = sncosmo.fit_lc(
            table, model, ["z", "t0", "x0", "x1", "c"], {"z": (0.2, 0.5)}, **options
        )
        assert row.z == pytest.approx(fitted["z"], abs=max(result.errors["z"], row.zerr))


def test_catalogue_fits_only_photometric_redshifts(curves):
    selected = curves.select_objects(np.arange(3))
    objects = selected.objects[["id", "z"]].assign(zerr=[1e-4, 0.05, np.nan], ra=35.0, dec=-5.0)
    objects.loc[2, "z"] = np.nan
    photometry = snsieve.read_photometry(selected.points(), objects=objects)
    fits = snsieve.fit_catalogue(photometry)
    assert fits["cov_z_c"].notna().tolist() == [False, True, True]
    assert (fits["z_hel"] == fits["z"]).all()
    assert (fits["z_cmb"] - fits["z"]).abs().between(1e-4, 3e-3).all()
    assert "fitted to the light curve" in fits["notes"][2]
    fixed = snsieve.fit_catalogue(photometry, snsieve.Fitter(fixed_redshift=True))
    assert fixed["z"][1] == objects["z"][1]
    assert fixed["status"][2] == "a SALT fit needs a redshift"
