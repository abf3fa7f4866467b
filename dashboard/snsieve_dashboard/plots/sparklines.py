"""Light curves that are small enough for a row of a table."""

import numpy as np

from snsieve.data.light_curves import LightCurveBatch

WIDTH_PIXELS, HEIGHT_PIXELS, MARGIN_PIXELS = 130, 19, 2
MAX_POINTS = 80  # the last ones
BAND_COLOURS = ("#0072B2", "#009E73", "#D55E00", "#882255")
BAND_EDGES_ANGSTROM = (4200, 5600, 7200)


def format_sparklines(curves: LightCurveBatch) -> list[str]:
    """Return an SVG element of flux against time for each of `curves`. It holds no user's text."""
    waves = [band.effective_wavelength for band in curves.bands]
    colours, elements = np.array(BAND_COLOURS)[np.digitize(waves, BAND_EDGES_ANGSTROM)], []
    for start, end in zip(curves.starts[:-1], curves.starts[1:], strict=True):
        rows = slice(max(start, end - MAX_POINTS), end)
        mjd, flux = curves.mjd[rows], curves.flux[rows]
        peak = max((flux - curves.fluxerr[rows]).max(initial=0), flux.max(initial=0) / 2, 1e-30)
        x = np.interp(
            mjd,
            [mjd.min(initial=np.inf) - 1, mjd.max(initial=-np.inf) + 1],
            [MARGIN_PIXELS, WIDTH_PIXELS - MARGIN_PIXELS],
        )
        y = np.interp(flux / peak, [0, 1.1], [HEIGHT_PIXELS - MARGIN_PIXELS, MARGIN_PIXELS])
        points = zip(x, y, colours[curves.band[rows]], strict=True)
        dots = "".join(
            f"<circle cx='{x:.0f}' cy='{y:.0f}' r='1.5' fill='{c}'/>" for x, y, c in points
        )
        elements.append(f"<svg width='{WIDTH_PIXELS}' height='{HEIGHT_PIXELS}'>{dots}</svg>")
    return elements
