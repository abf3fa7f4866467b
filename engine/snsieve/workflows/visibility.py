"""How long objects can be observed from a site during one night. It needs no network."""

from datetime import date
from typing import NamedTuple

import numpy as np

from snsieve.core.errors import InputError
from snsieve.core.validation import check_range

MJD_ORIGIN = date(1858, 11, 17)
J2000_MJD = 51544.5
STEP_HOURS = 1 / 6
MAX_SUN_ALTITUDE_DEGREES = -18.0  # astronomical twilight
MIN_ALTITUDE_DEGREES = 30.0  # an airmass of 2
MIN_MOON_DISTANCE_DEGREES = 20.0


class Site(NamedTuple):
    """An observatory's `longitude`, positive to the east, and `latitude`, in degrees."""

    longitude: float
    latitude: float


SITES = {
    "Cerro Pachón": Site(-70.74, -30.24),
    "La Palma": Site(-17.88, 28.76),
    "La Silla": Site(-70.73, -29.26),
    "Las Campanas": Site(-70.69, -29.02),
    "Maunakea": Site(-155.47, 19.82),
    "Palomar": Site(-116.86, 33.36),
    "Paranal": Site(-70.40, -24.63),
    "Siding Spring": Site(149.06, -31.27),
    "Sutherland": Site(20.81, -32.38),
}


def parse_site(text: str) -> Site:
    """Parse `text`: a key of `SITES` in any case, or "LONGITUDE,LATITUDE" in degrees."""
    by_name = {name.casefold().replace("ó", "o"): site for name, site in SITES.items()}
    if site := by_name.get(text.casefold().replace("ó", "o")):
        return site
    try:
        longitude, latitude = map(float, text.split(","))
    except ValueError:
        choices = ", ".join(SITES)
        raise InputError(
            f"site must be LONGITUDE,LATITUDE or one of {choices}, got {text!r}"
        ) from None
    check_range("the site's longitude", longitude, -180, 360)
    check_range("the site's latitude", latitude, -90, 90)
    return Site((longitude + 180) % 360 - 180, latitude)


def compute_midnight(night: date, site: Site | None) -> float:
    """Compute the MJD of the midnight after the evening of `night`, at `site` or else Greenwich."""
    return (night - MJD_ORIGIN).days + 1 - (site.longitude / 360 if site else 0)


def _compute_directions(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Compute the unit vectors to `ra` and `dec`, in degrees and of shape (n,); return (n, 3)."""
    ra, dec = np.broadcast_arrays(np.radians(ra), np.radians(dec))
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def compute_observable_hours(
    ra: np.ndarray, dec: np.ndarray, night: date, site: Site
) -> np.ndarray:
    """Compute for how many dark hours each object is high enough, and far enough from the Moon.

    Precession and the Moon's parallax, each under a degree, are neglected.

    Parameters
    ----------
    ra, dec : ndarray, shape (n_objects,)
        In degrees. Where either is NaN, so is the result.
    night : date
        That of the evening, at the site.
    site : Site
    """
    from astropy.coordinates import get_body  # takes half a second
    from astropy.time import Time

    mjd = compute_midnight(night, site) + np.arange(-12, 12, STEP_HOURS) / 24
    # Terrestrial time needs no table of leap seconds or of the Earth's rotation.
    bodies = (
        get_body(name, Time(mjd, format="mjd", scale="tt"), ephemeris="builtin")
        for name in ["sun", "moon"]
    )
    sun, moon = (_compute_directions(body.ra.deg, body.dec.deg) for body in bodies)
    sidereal_degrees = 280.46061837 + 360.98564736629 * (mjd - J2000_MJD) + site.longitude
    zenith = _compute_directions(sidereal_degrees, np.array(site.latitude))
    is_dark = np.vecdot(sun, zenith) < np.sin(np.radians(MAX_SUN_ALTITUDE_DEGREES))
    is_moon_up, targets = np.vecdot(moon, zenith) > 0, _compute_directions(ra, dec)
    is_high = targets @ zenith[is_dark].T > np.sin(np.radians(MIN_ALTITUDE_DEGREES))
    is_near_moon = targets @ moon[is_dark].T > np.cos(np.radians(MIN_MOON_DISTANCE_DEGREES))
    hours = STEP_HOURS * (is_high & ~(is_near_moon & is_moon_up[is_dark])).sum(axis=1)
    return np.where(np.isnan(ra + dec), np.nan, hours)
