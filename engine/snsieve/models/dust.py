"""Extinction laws: Fitzpatrick (1999) in the Milky Way, Cardelli et al. (1989) in the host."""

import extinction
import numpy as np

GALACTIC_RV = 3.1
LAW_WAVES = np.geomspace(1000, 30_000, 300)  # Å
LAW_RVS = np.geomspace(1, 8, 40)


def compute_host_transmission(rest_wave: np.ndarray, av: float, rv: float) -> np.ndarray:
    """Compute the fraction of the flux that passes through the host's dust.

    Parameters
    ----------
    rest_wave : numpy.ndarray
        Rest-frame wavelengths in Å, of any shape.
    av, rv : float
        A_V in magnitudes, and R_V.

    Returns
    -------
    numpy.ndarray
        The transmission, with the shape of `rest_wave`.
    """
    return 10 ** (-0.4 * av * extinction.ccm89(rest_wave.ravel(), 1.0, rv)).reshape(rest_wave.shape)


def compute_galactic_extinction(wave: np.ndarray) -> np.ndarray:
    """Compute the Milky Way's extinction per unit of E(B-V).

    The law is Fitzpatrick (1999) with R_V = 3.1, which the recalibration of the SFD map by
    Schlafly & Finkbeiner (2011) assumes.

    Parameters
    ----------
    wave : numpy.ndarray
        Observed wavelengths in Å, of any shape.

    Returns
    -------
    numpy.ndarray
        A(λ) / E(B-V), with the shape of `wave`.
    """
    flat_wave = np.asarray(wave, float).ravel()
    return extinction.fitzpatrick99(flat_wave, GALACTIC_RV, GALACTIC_RV).reshape(wave.shape)


def compute_reddening_law(wave: np.ndarray, rv: np.ndarray) -> np.ndarray:
    """Compute A(λ) / E(B-V) by Fitzpatrick (1999), as dust-based models of Ia do for their hosts.

    Parameters
    ----------
    wave, rv : numpy.ndarray
        Rest-frame wavelengths in Å, and R_V. They broadcast, and are clipped to `LAW_WAVES` and
        `LAW_RVS`.
    """
    from scipy.ndimage import map_coordinates  # imported lazily, as few commands need it

    table = [extinction.fitzpatrick99(LAW_WAVES, value, value) for value in LAW_RVS]
    pairs = zip(np.broadcast_arrays(rv, wave), (LAW_RVS, LAW_WAVES), strict=True)
    indices = [np.interp(values, knots, np.arange(knots.size)) for values, knots in pairs]
    return map_coordinates(np.array(table), indices, order=1, mode="nearest")


def compute_galactic_transmission(wave: np.ndarray, mwebv: float | np.ndarray) -> np.ndarray:
    """Compute the fraction of the flux that passes through the Milky Way's dust.

    Parameters
    ----------
    wave : numpy.ndarray
        Observed wavelengths in Å, of any shape.
    mwebv : float or numpy.ndarray
        E(B-V), in magnitudes.

    Returns
    -------
    numpy.ndarray
        The transmission, with the broadcast shape.
    """
    return 10 ** (-0.4 * mwebv * compute_galactic_extinction(wave))
