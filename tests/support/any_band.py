"""Light curves for the tests of the any-band network, made by sncosmo's plain integration."""

import numpy as np
import pandas as pd
import sncosmo

import snsieve
from snsieve.data.bandpass import get_bandpass
from snsieve.models.templates import AGES_DAYS, WAVE_ANGSTROM, get_template

PEAK_MJD = 60_000.0
DES_BANDS = ("desg", "desr", "desi", "desz")
DAYS = np.arange(-30.0, 80.0, 6.0)


def simulate_points(template="hsiao", abs_mag=-19.3, z=0.3, bands=DES_BANDS, days=DAYS, seed=0):
    """Return the photometry of one transient, whose brightest point has S/N = 40.

    `bands` holds names of built-in bands, or `Bandpass` objects.
    """
    spectra = get_template(template).flux * 10 ** (-0.4 * abs_mag)
    model = sncosmo.Model(sncosmo.TimeSeriesSource(AGES_DAYS, WAVE_ANGSTROM, spectra, True))
    dimming = 10 ** (-0.4 * snsieve.Cosmology().compute_distance_modulus(z))
    model.set(z=z, t0=PEAK_MJD, amplitude=dimming)
    tables = []
    for band in map(get_bandpass, bands):
        flux = model.bandflux(sncosmo.Bandpass(band.wave, band.trans), PEAK_MJD + days, 27.5, "ab")
        tables.append(pd.DataFrame({"mjd": PEAK_MJD + days, "band": band.name, "flux": flux}))
    table = pd.concat(tables, ignore_index=True)
    table["fluxerr"] = table["flux"].max() / 40
    table["flux"] = np.random.default_rng(seed).normal(table["flux"], table["fluxerr"])
    return table.assign(id="SN", zp=27.5, zpsys="ab", z=z, zerr=0.0, mwebv=0.0)


def classify_points(table, priors=snsieve.POPULATION, classifier="neural", **options):
    """Return the row of the one object of `table`; `options` are those of `read_photometry`."""
    photometry = snsieve.read_photometry(table, **options)
    return snsieve.classify_catalogue(photometry, priors, classifier=classifier).iloc[0]
