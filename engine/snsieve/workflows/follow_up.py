"""What to observe on one night: a catalogue's objects, ranked for a purpose."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
from scipy.special import entr, expit, logit

from snsieve.classify.any_band.forecasts import FORECAST_COLUMNS
from snsieve.classify.any_band.layers import FORECAST_DAYS
from snsieve.classify.bayesian.posterior import REDSHIFT_QUANTILES
from snsieve.classify.template_classifier import get_probability_column
from snsieve.core.errors import InputError
from snsieve.populations.registry import UNKNOWN, list_classes
from snsieve.workflows.visibility import (
    MJD_ORIGIN,
    Site,
    compute_midnight,
    compute_observable_hours,
    parse_site,
)

PURPOSES = ("young-ia", "rare", "uncertain")
COMMON_TYPES = ("Ia", "II-P", "II-L", "IIn", "Ibc", "CC", "AGN", "star")
MIN_OBSERVABLE_HOURS = 0.5
MAX_FORECAST_DAYS = 120.0
NO_FORECASTS_MESSAGE = "this classifier gives no forecasts; use the templates, neural or combined"
TARGET_COLUMNS = ["rank", "id", "ra", "dec", "night_mag", "last_band", "observable_hours", "score"]
TARGET_COLUMNS += ["type", "p_ia", "z_post", "night_phase"]


def choose_night(text: str, table: pd.DataFrame) -> date:
    """Parse the date in `text`. With none, return today, or else the last day of an old `table`."""
    if text.strip():
        try:
            return date.fromisoformat(text.strip())
        except ValueError:
            raise InputError(f"the night must be a date like 2027-01-31, got {text!r}") from None
    today = datetime.now(UTC).date()
    if pd.isna(last_mjd := table["last_mjd"].max()):
        return today
    last_day = MJD_ORIGIN + timedelta(days=int(last_mjd))
    return today if 0 <= (today - last_day).days < MAX_FORECAST_DAYS else last_day


def predict_night(table: pd.DataFrame, mjd: float) -> pd.DataFrame:
    """Add to the catalogue `table` each object's `night_mag` and `night_phase` at `mjd`.

    They are NaN if `mjd` is over a day before its last point, or over `MAX_FORECAST_DAYS` after.
    """
    if "phase_mjd" not in table:
        raise InputError(NO_FORECASTS_MESSAGE)
    days = (
        mjd
        - table["phase_mjd"]
        .where(lambda last: (mjd - last).between(-1, MAX_FORECAST_DAYS))
        .to_numpy()
    )
    knots, mags = np.array(FORECAST_DAYS), table[FORECAST_COLUMNS].to_numpy()
    upper, rows = knots.searchsorted(days).clip(1, knots.size - 1), np.arange(len(table))
    slope = (mags[rows, upper] - mags[rows, upper - 1]) / np.diff(knots)[upper - 1]
    night_phase = table["phase"] + days / (1 + table["z_post"])
    return table.assign(
        night_mag=mags[rows, upper] + slope * (days - knots[upper]), night_phase=night_phase
    )


def _compute_scores(table: pd.DataFrame, purpose: str, mjd: float) -> pd.Series:
    """Compute the merit of each object of `table` for `purpose` at `mjd`, from 0 to 1."""
    classes = [c for c in list_classes() if get_probability_column(c.name) in table]
    p_type = pd.DataFrame({c.name: table[get_probability_column(c.name)] for c in classes})
    if purpose == "young-ia":
        scale = (table["peak_mjd_high"] - table["peak_mjd_low"]) / (
            2 * logit(REDSHIFT_QUANTILES[2])
        )
        return table["p_ia"] * expit((table["peak_mjd"] - mjd) / scale)
    if purpose == "rare":
        return (
            p_type.drop(columns=list(COMMON_TYPES), errors="ignore")
            .sum(axis=1, min_count=1)
            .fillna(0)
        )
    p_family = p_type.T.groupby([c.family for c in classes]).sum().T
    return entr(p_family).sum(axis=1) / np.log(p_family.shape[1])


def rank_targets(
    table: pd.DataFrame,
    purpose: str,
    night: date,
    *,
    limit_mag: float | None = None,
    site: str | Site | None = None,
) -> pd.DataFrame:
    """Rank the objects of a catalogue for one night of follow-up.

    Parameters
    ----------
    table : DataFrame
        From `classify_catalogue`.
    purpose : {"young-ia", "rare", "uncertain"}
        The score is the probability of being a Ia before its peak; or of being of a rare class;
        or the entropy of the families' probabilities, over its maximum.
    night : date
        That of the evening, at the site.
    limit_mag : float, optional
        The faintest magnitude that the spectrograph reaches.
    site : str or Site, optional
        A name such as "Paranal", or "LONGITUDE,LATITUDE" in degrees.

    Returns
    -------
    DataFrame
        Every row of `table`, the best first, with `rank`, `score`, `night_mag`, `night_phase` and
        `observable_hours`. Where `rank` is missing, `excluded` gives the reason.
    """
    if purpose not in PURPOSES:
        raise InputError(f"purpose must be one of {', '.join(PURPOSES)}, got {purpose!r}")
    site = parse_site(site) if isinstance(site, str) else site
    mjd, hours = compute_midnight(night, site), np.full(len(table), np.nan)
    table = predict_night(table, mjd)
    if site:
        hours = compute_observable_hours(
            table["ra"].to_numpy(), table["dec"].to_numpy(), night, site
        )
    reasons = {
        "not classified": (table["status"] != "ok") | (table["type"] == UNKNOWN),
        "no forecast for this night": table["night_mag"].isna(),
        "too faint": table["night_mag"] > (np.inf if limit_mag is None else limit_mag),
        "no coordinates": np.isnan(hours) & bool(site),
        "not observable": hours < MIN_OBSERVABLE_HOURS,
    }
    excluded = pd.array(np.select([*map(np.asarray, reasons.values())], [*reasons], ""), "str")
    table = table.assign(
        observable_hours=hours, score=_compute_scores(table, purpose, mjd), excluded=excluded
    )
    rank = table["score"].where(table["excluded"] == "").rank(method="first", ascending=False)
    return table.assign(rank=rank.astype("Int64")).sort_values("rank", kind="stable")


def create_target_list(ranked: pd.DataFrame) -> pd.DataFrame:
    """Return the targets of `ranked`, from `rank_targets`, with sexagesimal J2000 coordinates."""
    from astropy.coordinates import Angle  # takes half a second

    targets = ranked.loc[ranked["rank"].notna(), TARGET_COLUMNS].reset_index(drop=True)
    targets.attrs, located = {}, targets.dropna(subset=["ra", "dec"])
    # With letters as separators, a spreadsheet takes neither for a time.
    ra = Angle(located["ra"].to_numpy(), "deg").to_string(
        "hourangle", sep="hms", precision=2, pad=True
    )
    dec = Angle(located["dec"].to_numpy(), "deg").to_string(sep="dms", precision=1, pad=True)
    targets.insert(
        4, "position", pd.Series([*map(" ".join, zip(ra, dec, strict=True))], located.index, "str")
    )
    return targets.round(
        dict.fromkeys(["night_mag", "observable_hours", "night_phase"], 1)
        | dict.fromkeys(["score", "p_ia", "z_post"], 3)
    )
