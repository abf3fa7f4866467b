"""NetCDF files of many groups, written one group at a time.

It writes through h5py, which takes a tenth of the time that xarray takes for a small group.
"""

import io
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any

import xarray as xr

# NetCDF's name for a dimension that has no coordinate, before its length.
BARE_DIMENSION_NAME = "This is a netCDF dimension but not a netCDF variable."


@dataclass(frozen=True)
class Group:
    """The `variables` of a dataset, coordinates included, and its `attrs`."""

    variables: dict[str, xr.Variable]
    attrs: Mapping[str, Any]


def convert_to_group(dataset: xr.Dataset, single_precision: Collection[str] = ()) -> Group:
    """Convert `dataset`, and round the variables named in `single_precision` to float32."""
    variables = {str(name): variable for name, variable in dataset.variables.items()}
    variables |= {name: variables[name].astype("f4") for name in single_precision}
    auxiliary = " ".join(str(name) for name in dataset.coords if name not in dataset.dims)
    return Group(variables, dataset.attrs | ({"coordinates": auxiliary} if auxiliary else {}))


class _DeferredErrorFile(io.RawIOBase):
    """A binary `file` that records the first failed write, at which HDF5 would crash."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.error: OSError | None = None

    def readinto(self, buffer: Any) -> int:
        return self.file.readinto(buffer)  # type: ignore[attr-defined]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def write(self, content: Any) -> int:
        remainder = memoryview(content).cast("B")
        try:
            while remainder and not self.error:
                remainder = remainder[self.file.write(remainder) :]
        except OSError as error:
            self.error = error
        return len(content)

    def truncate(self, size: int | None = None) -> int:
        try:
            return self.file.truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0


def _write_group(target: Any, group: Group) -> None:
    """Write `group` into the HDF5 group `target`."""
    datasets: dict[Hashable, Any] = {}
    sizes: dict[Hashable, int] = {}
    for name, variable in group.variables.items():
        is_text = variable.dtype.kind in "OTU"
        values = variable.values.astype("T") if is_text else variable.values
        datasets[name] = target.create_dataset(name, data=values)
        if variable.attrs:
            datasets[name].attrs.update(variable.attrs)
        sizes.update(variable.sizes)
    for dimension, size in sizes.items():
        if dimension in datasets:
            datasets[dimension].make_scale(dimension)
        else:
            datasets[dimension] = target.create_dataset(dimension, (size,), "f4")
            datasets[dimension].make_scale(f"{BARE_DIMENSION_NAME}{size:10}")
    for name, variable in group.variables.items():
        for axis, dimension in enumerate(variable.dims if name not in sizes else ()):
            datasets[name].dims[axis].attach_scale(datasets[dimension])
    target.attrs.update(group.attrs)


def write_groups(groups: Iterable[tuple[str, Group]], file: IO[bytes]) -> None:
    """Write groups as NetCDF, holding one in memory at a time.

    Parameters
    ----------
    groups : iterable of (str, Group)
        Each group's path and content. The path "/" is the root.
    file : binary file
        It must be unbuffered, and open for reading and writing.
    """
    import h5py  # imported lazily, as only this output needs it

    target = _DeferredErrorFile(file)
    try:
        with h5py.File(target, "w", libver="v108") as root:
            for path, group in groups:
                _write_group(root.require_group(path), group)
                if target.error:
                    break
    finally:
        if target.error:  # it is the cause of any error that HDF5 raised afterwards
            raise target.error
