"""`fetch_photometry` and `snsieve fetch`, against a stand-in on loopback."""

import pandas as pd
import pytest

import snsieve
from snsieve.io import brokers
from support.team import ZTF_ID, ZTF_POSITION, serve_broker

RUBIN_ID = "313853517419839573"


@pytest.fixture
def broker(monkeypatch, tmp_path):
    with serve_broker(monkeypatch, tmp_path) as server:
        yield server


def test_fetch_command_writes_ztf_detections_limits_and_position(broker, run_command):
    assert not run_command(f"fetch {ZTF_ID} -o out.csv")
    assert broker.paths == [f"/ztf/v1/objects/{ZTF_ID}/lightcurve"]
    photometry = snsieve.read_photometry("out.csv")
    assert photometry.points["band"].tolist() == ["ztfg"] + ["ztfg", "ztfr"] * 3
    limit, first = photometry.points.iloc[0], photometry.points.iloc[1]
    assert limit["flux"] == 0
    assert first["flux"] == pytest.approx(10 ** (0.4 * (first["zp"] - 19.6)))
    assert photometry.objects.loc[ZTF_ID, ["ra", "dec"]].to_dict() == ZTF_POSITION


def test_rubin_detection_is_not_repeated_by_its_forced_flux(broker):
    point = {
        "band": 2,
        "band_map": {"2": "r"},
        "psfFlux": 900.0,
        "psfFluxErr": 90.0,
        "ra": 62.0,
        "dec": -48.0,
    }
    forced = [point | {"mjd": mjd, "psfFlux": -20.0} for mjd in (61038.2, 61041.2)]
    broker.reply = (
        200,
        {
            "detections": [point | {"mjd": 61041.2}],
            "non_detections": [],
            "forced_photometry": forced,
        },
    )
    points = snsieve.read_photometry(snsieve.fetch_photometry(RUBIN_ID)).points
    assert broker.paths == [f"/lightcurve_api/lightcurve?survey_id=lsst&oid={RUBIN_ID}"]
    expected = pd.DataFrame({"id": RUBIN_ID, "band": "lsstr", "flux": [-20.0, 900.0], "zp": 31.4})
    assert points[list(expected)].to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, {"detail": "Not found"}), f"has no object {ZTF_ID}"),
        ((429, "slow down"), "429: too many requests"),
        ((503, "<html>"), "status 503"),
        ((200, {"detections": [], "non_detections": []}), "has no photometry"),
        ((200, "<html>"), "is not a light curve"),
        ((302, ""), "is not a light curve"),
        (None, "did not answer within"),
    ],
)
def test_failure_is_named_after_one_request(broker, monkeypatch, reply, message):
    monkeypatch.setattr(brokers, "TIMEOUT_SECONDS", 0.3 if reply is None else 30)
    broker.reply = reply
    with pytest.raises(snsieve.InputError, match=message):
        snsieve.fetch_photometry(ZTF_ID)
    assert len(broker.paths) == 1


@pytest.mark.parametrize("object_id", ["", "SN 2011fe", f"{ZTF_ID}/../x"])
def test_malformed_id_makes_no_request(broker, object_id):
    with pytest.raises(snsieve.InputError, match="the id must be like"):
        snsieve.fetch_photometry(object_id)
    assert not broker.paths
