"""One object's alert photometry from the ALeRCE broker. Nothing else here uses the network."""

import re
from functools import partial
from typing import Any

import pandas as pd

from snsieve.core.errors import InputError

TIMEOUT_SECONDS = 30.0
ZTF_ID = re.compile(r"ZTF[0-9]{2}[a-z]{7}")
RUBIN_ID = re.compile(r"[0-9]{10,19}")
ZTF_COLUMNS = ["mjd", "fid", "magpsf", "sigmapsf", "diffmaglim", "isdiffpos", "ra", "dec"]
# ALeRCE's names, and those of Rubin's alerts, by which the reader recognises the table.
RUBIN_COLUMNS = {"mjd": "midpointMjdTai", "band_name": "band"}
RUBIN_COLUMNS |= {name: name for name in ["psfFlux", "psfFluxErr", "ra", "dec"]}
TOO_MANY_REQUESTS = 429


def _query_light_curve(object_id: str, survey: str) -> Any:
    """Return ALeRCE's reply for `object_id` of `survey`. Its light curves are not paged."""
    # These take a second to import.
    import requests
    from alerce.exceptions import APIError, ObjectNotFoundError
    from alerce.ms_search import AlerceSearchMultiSurvey
    from alerce.ztf_search import ZTFSearch

    client = ZTFSearch() if survey == "ztf" else AlerceSearchMultiSurvey()
    # The client sets no timeout, and would follow a redirect to any host.
    client.session.request = partial(
        client.session.request, timeout=TIMEOUT_SECONDS, allow_redirects=False
    )
    try:
        with client.session:
            return client.query_lightcurve(*([] if survey == "ztf" else [survey]), object_id)
    except ObjectNotFoundError:
        raise InputError(f"ALeRCE has no object {object_id}") from None
    except APIError as error:
        cause = (
            "too many requests; wait a minute" if error.code == TOO_MANY_REQUESTS else "an error"
        )
        raise InputError(f"ALeRCE answered with status {error.code}: {cause}") from None
    except requests.Timeout:
        raise InputError(f"ALeRCE did not answer within {TIMEOUT_SECONDS:g} s") from None
    except requests.JSONDecodeError, AttributeError, KeyError, TypeError:
        raise InputError(f"ALeRCE's reply for {object_id} is not a light curve") from None
    except requests.RequestException:
        raise InputError("ALeRCE cannot be reached; check the network") from None


def fetch_photometry(object_id: str) -> pd.DataFrame:
    """Fetch an object's photometry and coordinates from ALeRCE (Förster et al. 2021).

    Parameters
    ----------
    object_id : str
        A ZTF name such as "ZTF22abvdwik", or Rubin's numeric diaObjectId.

    Returns
    -------
    DataFrame
        For `read_photometry`: ZTF's detections and limits, or Rubin's detections and forced fluxes.

    Raises
    ------
    InputError
        If the id is malformed or unknown, or the broker does not answer with any photometry.
    """
    object_id = object_id.strip()
    if not (is_ztf := ZTF_ID.fullmatch(object_id)) and not RUBIN_ID.fullmatch(object_id):
        raise InputError(
            f"the id must be like ZTF22abvdwik, or Rubin's diaObjectId, got {object_id!r}"
        )
    reply = _query_light_curve(object_id, "ztf" if is_ztf else "lsst")
    if not isinstance(reply, dict) or not reply.get("detections"):
        raise InputError(f"ALeRCE has no photometry of {object_id}")
    others = reply.get("non_detections" if is_ztf else "forced_photometry") or []
    table = pd.DataFrame(reply["detections"] + others)
    if is_ztf:
        table = table.reindex(columns=ZTF_COLUMNS).drop_duplicates(["mjd", "fid"])
    else:
        table = table.reindex(columns=[*RUBIN_COLUMNS]).drop_duplicates(["mjd", "band_name"])
    # Each detection has its own position, and the object's is the one nearest to their middle.
    position = table[["ra", "dec"]].astype(float).quantile(interpolation="nearest")
    table = table.assign(**position).sort_values("mjd", ignore_index=True)
    return table.rename(columns={} if is_ztf else RUBIN_COLUMNS).assign(id=object_id)
