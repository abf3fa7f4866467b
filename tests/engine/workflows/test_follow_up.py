"""Forecasts, visibility and the ranked follow-up list."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import AltAz, EarthLocation, SkyCoord, get_body
from astropy.time import Time
from astropy.utils import iers

import snsieve
from snsieve.workflows.visibility import (
    MJD_ORIGIN,
    SITES,
    compute_midnight,
    compute_observable_hours,
    parse_site,
)
from support.any_band import PEAK_MJD, simulate_points

NIGHT = MJD_ORIGIN + timedelta(days=PEAK_MJD - 6)  # 19 February 2023, at new Moon


@pytest.fixture(scope="module")
def points():
    days = np.arange(-24.0, -5, 3)
    young = simulate_points(days=days).assign(id="young", ra=150.0, dec=2.0)
    old = simulate_points(days=days + 30).assign(id="old", ra=150.0, dec=2.0)
    bright = simulate_points("slsn", -21.8, days=days + 30).assign(id="luminous", ra=160.0, dec=2.0)
    shifted = (table.assign(mjd=table["mjd"] - 30) for table in (old, bright))
    return pd.concat([*shifted, young, young.assign(id="daytime", ra=330.0)], ignore_index=True)


@pytest.fixture(scope="module")
def catalogue(points):
    return snsieve.classify_catalogue(snsieve.read_photometry(points), classifier="neural")


@pytest.mark.parametrize("classifier", ["templates", "neural", "combined"])
def test_forecast_matches_the_rest_of_the_light_curve(points, classifier):
    young = points[points["id"] == "young"]
    row = snsieve.classify_catalogue(snsieve.read_photometry(young), classifier=classifier).iloc[0]
    truth = simulate_points(bands=[row["last_band"]], days=np.array([-6.0, 0, 4, 19]))
    last, peak, *later = 27.5 - 2.5 * np.log10(truth["flux"])
    assert row["last_mjd"] == PEAK_MJD - 6
    assert row[["last_mag", "peak_mag"]].tolist() == pytest.approx([last, peak], abs=0.2)
    assert row[["mag_in_10_days", "mag_in_25_days"]].tolist() == pytest.approx(later, abs=0.3)
    assert row["peak_mjd_low"] < row["peak_mjd"] < row["peak_mjd_high"]
    assert row["peak_mjd"] == pytest.approx(PEAK_MJD, abs=3)


@pytest.mark.parametrize(("purpose", "best"), [("young-ia", "young"), ("rare", "luminous")])
def test_rank_targets_suits_the_purpose(catalogue, purpose, best):
    ranked = snsieve.rank_targets(catalogue, purpose, NIGHT, site="paranal")
    assert ranked["id"].iloc[0] == best
    assert ranked[["id", "excluded"]].iloc[-1].tolist() == ["daytime", "not observable"]


def test_rank_targets_says_why_an_object_is_excluded(catalogue):
    ranked = snsieve.rank_targets(
        catalogue.assign(ra=np.nan), "uncertain", NIGHT, limit_mag=21, site="-70,-24"
    )
    assert ranked["excluded"].value_counts().to_dict() == {"too faint": 3, "no coordinates": 1}
    assert snsieve.create_target_list(ranked).empty
    assert set(snsieve.rank_targets(catalogue, "rare", date(2030, 1, 1))["excluded"]) == {
        "no forecast for this night"
    }


def test_command_writes_the_target_list(points, run_command):
    points.to_csv("points.csv", index=False)
    options = f"--night {NIGHT} --rank young-ia --site Paranal --targets targets.csv"
    assert not run_command(f"classify points.csv --model neural {options} -o all.csv")
    targets = pd.read_csv("targets.csv")
    assert (len(pd.read_csv("all.csv")), len(targets)) == (4, 3)
    assert targets.loc[0, ["id", "position"]].tolist() == ["young", "10h00m00.00s 02d00m00.0s"]
    assert "need --night" in run_command("classify points.csv --rank rare -o all.csv")


@pytest.mark.parametrize(
    ("name", "night"), [("Maunakea", date(2023, 3, 7)), ("Siding Spring", date(2023, 6, 20))]
)
def test_observable_hours_match_astropys_altitudes(name, night):
    site, rng = SITES[name], np.random.default_rng(0)
    targets = SkyCoord(rng.uniform(0, 360, 60), rng.uniform(-70, 70, 60), unit="deg")
    time = Time(compute_midnight(night, site) + np.arange(-12, 12, 1 / 6) / 24, format="mjd")
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        frame = AltAz(obstime=time, location=EarthLocation.from_geodetic(*site))
        sun, moon = (get_body(body, time).transform_to(frame) for body in ["sun", "moon"])
        local = targets[:, None].transform_to(frame)
        is_near_moon = (local.separation(moon).deg < 20) & (moon.alt.deg > 0)
    expected = ((local.alt.deg > 30) & (sun.alt.deg < -18) & ~is_near_moon).sum(axis=1) / 6
    hours = compute_observable_hours(targets.ra.deg, targets.dec.deg, night, site)
    assert expected.max() > 5
    assert np.quantile(np.abs(hours - expected), 0.95) < 0.35


def test_parse_site_names_the_choices():
    assert parse_site("cerro pachon") == SITES["Cerro Pachón"]
    assert parse_site("290,-30") == (-70, -30)
    with pytest.raises(snsieve.InputError, match=r"one of Cerro Pachón, .* got 'home'"):
        parse_site("home")
