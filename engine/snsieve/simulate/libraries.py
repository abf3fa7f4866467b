"""The published core-collapse populations: each template's rate and luminosity function."""

import tomllib
from typing import NamedTuple

import numpy as np

import snsieve_assets
from snsieve.models.template_library import load_published_template
from snsieve.models.templates import Template
from snsieve.simulate.photometry import compute_peak_r_minus_b

# The files of these two are 4 to 5 mag too faint, so they take the mean of their subtype.
MISCALIBRATED = ("v19-1993j", "v19-2011bm")


class LibraryMember(NamedTuple):
    """One template of a published population.

    Attributes
    ----------
    template : Template
    weight : float
        Its fraction of all core-collapse explosions.
    abs_mag, mag_scatter : float
        Mean and standard deviation of its peak M_R (Vega), before any simulated dust.
    """

    template: Template
    weight: float
    abs_mag: float
    mag_scatter: float


def load_library_members(family: str, is_dust_free: bool) -> dict[str, list[LibraryMember]]:
    """Load a population of libraries.toml. sncosmo downloads its templates unless they are cached.

    Parameters
    ----------
    family : {"v19", "snana"}
    is_dust_free : bool
        Whether to take the templates that are corrected for their hosts' dust, if there are any.

    Returns
    -------
    dict of str to list of LibraryMember
        By type name.
    """
    entries = tomllib.loads(snsieve_assets.LIBRARIES.read_text(encoding="utf-8"))[family]
    total_weight = sum(entry["weight"] * len(entry["templates"].split()) for entry in entries)
    members: dict[str, list[LibraryMember]] = {}
    for entry in entries:
        names, suffix = entry["templates"].split(), ""
        offset, scatter = entry.get("mag_offset", 0.0), entry["mag_scatter"]
        if is_dust_free and "dust_free" in entry:
            (offset, scatter), suffix = entry["dust_free"], "-corr"
        templates = [load_published_template(name + suffix) for name in names]
        mags = np.array([t.native_mag + compute_peak_r_minus_b(t) + offset for t in templates])
        is_miscalibrated = np.isin(names, MISCALIBRATED)
        mags[is_miscalibrated] = mags[~is_miscalibrated].mean()
        members.setdefault(entry["type"], []).extend(
            LibraryMember(
                template, entry["weight"] / total_weight, entry.get("abs_mag", mag), scatter
            )
            for template, mag in zip(templates, mags.tolist(), strict=True)
        )
    return members
