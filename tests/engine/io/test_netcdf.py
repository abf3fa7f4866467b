"""The streamed NetCDF writer, against xarray's reader."""

import errno
import io

import numpy as np
import pytest
import xarray as xr

import snsieve
from snsieve.io.netcdf import convert_to_group, write_groups
from snsieve.workflows.posteriors import create_posterior_classifier, write_posteriors


class LimitedFile(io.BytesIO):
    def write(self, content):
        if self.tell() > 100_000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(content)


def test_groups_are_read_back_unchanged():
    variables = {"flux": ("point", [1.5, np.nan], {"units": "Å"}), "p": ((), 0.5)}
    variables["map"] = ("type", "point"), np.arange(6.0).reshape(3, 2)
    coords = {"type": ["Ia", "II-P", "é"], "band": ("point", ["desg", ""])}
    dataset = xr.Dataset(variables, coords, {"id": "007", "z": 0.25, "notes": ""})
    expected = {"a": dataset, "b": dataset.isel(type=[1], point=[0]), "/": xr.Dataset({"n": 2})}
    file = io.BytesIO()
    write_groups(((path, convert_to_group(group)) for path, group in expected.items()), file)
    tree = xr.open_datatree(io.BytesIO(file.getvalue()), engine="h5netcdf")
    xr.testing.assert_identical(tree.load(), xr.DataTree.from_dict(expected))


def test_full_disk_raises_and_stops_consuming_groups():
    group = convert_to_group(xr.Dataset({"values": ("index", np.zeros(20_000))}))
    groups = ((f"group_{index}", group) for index in range(50))
    with pytest.raises(OSError, match="No space left"):
        write_groups(groups, LimitedFile())
    assert len(list(groups)) > 40


def test_posteriors_are_numbered_across_batches(clean_photometry):
    table = snsieve.classify_catalogue(clean_photometry, classifier=create_posterior_classifier())
    failed = table.assign(status="no usable photometry").drop(columns="posteriors")
    file = io.BytesIO()
    write_posteriors([table, failed, table], file)
    tree = xr.open_datatree(io.BytesIO(file.getvalue()), engine="h5netcdf")
    assert list(tree.children) == ["candidate_0", "candidate_2"]
    group = tree["candidate_2"]
    assert group["posterior"].dtype == group["posterior_age_av"].dtype == np.float32
    assert group["p_ia"] == tree["p_ia"][2]
