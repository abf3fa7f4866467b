"""Tables of results to files."""

import errno
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xarray as xr
from pyarrow.types import is_dictionary

from snsieve.core.errors import InputError

FORMULA = r"[=@\t\r]|[+-].*[^\d.]"
SIGNIFICANT_DIGITS = 12
WRITE_ERRNOS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)

NETCDF_SUFFIX = ".nc"
FITRES_SUFFIX = ".fitres"
type Tables = Iterable[pd.DataFrame]  # with the same columns


def _round_significant(values: np.ndarray) -> np.ndarray:
    """Round `values` to `SIGNIFICANT_DIGITS`, so that their shortest text has no more."""
    with np.errstate(all="ignore"):
        decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        rounded = np.rint(values * 10**decimals) / 10**decimals
    return np.where(np.isfinite(rounded) & (decimals >= 0), rounded, values)


def _format_cells(values: pd.Series, separator: str) -> pa.Array:
    """Return `values` as the cells of a file with `separator`; a missing value is null."""
    if pd.api.types.is_float_dtype(values):
        numbers = _round_significant(values.to_numpy(float, na_value=np.nan))
        return pa.array(numbers, from_pandas=True).cast(pa.large_string())
    text = values.astype("str")
    needs_quotes = text.str.contains(f'[{separator}"\r\n]')
    if needs_quotes.any():
        text = text.mask(needs_quotes, '"' + text.str.replace('"', '""') + '"')
    return pa.array(text, pa.large_string())


def _write_csv(tables: Tables, path: Path, separator: str = ",") -> None:
    """Write `tables`, with an apostrophe before text that a spreadsheet would run as a formula.

    Other programs may fail on a header of comments, so a table's `attrs` become columns. The cells
    are joined by Arrow, which is several times faster than `DataFrame.to_csv`. Arrow's own writer
    would quote all text.
    """
    with path.open("w", encoding="utf-8", newline="") as file:
        for n, table in enumerate(tables):
            table = table.assign(**table.attrs)
            table.attrs = {}  # pandas copies them at each operation
            text = table.select_dtypes("str")
            safe = {k: text[k].mask(text[k].str.match(FORMULA), "'" + text[k]) for k in text}
            columns = [_format_cells(cells, separator) for _, cells in table.assign(**safe).items()]
            joiner = pa.scalar(separator, pa.large_string())
            rows = pc.binary_join_element_wise(*columns, joiner, null_handling="replace")
            table[:0].to_csv(file, sep=separator, index=False, header=n == 0, lineterminator="\n")
            file.writelines(f"{row}\n" for row in rows.to_pylist())


def _write_ecsv(tables: Tables, path: Path) -> None:
    from astropy.table import Table  # takes half a second, which a CSV file need not pay

    table = pd.concat(tables, ignore_index=True)
    text = table.select_dtypes("str").fillna("").astype(object)
    converted = Table.from_pandas(table.assign(**text))
    converted.meta.update(table.attrs)
    converted.write(path, format="ascii.ecsv", overwrite=True)


@contextmanager
def open_parquet_writer(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends a table to the Parquet file `path` as one row group."""
    writer = None

    def append_table(frame: pd.DataFrame) -> None:
        nonlocal writer
        table = pa.Table.from_pandas(frame, preserve_index=False)
        if writer is None:
            # Each table's categories need not fit in the first one's codes.
            codes = pa.dictionary(pa.int32(), pa.string())
            fields = [f.with_type(codes) if is_dictionary(f.type) else f for f in table.schema]
            metadata = table.schema.metadata | {"PANDAS_ATTRS": json.dumps(frame.attrs)}
            repeated = [name for name in frame if name not in ("flux", "fluxerr")]
            writer = pq.ParquetWriter(path, pa.schema(fields, metadata), use_dictionary=repeated)
            stack.callback(writer.close)
        writer.write_table(table.cast(writer.schema), max(len(table), 1))

    with ExitStack() as stack:
        yield append_table


def _write_parquet(tables: Tables, path: Path) -> None:
    with open_parquet_writer(path) as append_table:
        for table in tables:
            append_table(table)


def write_snana_table(tables: Tables, path: Path, key: str = "SN") -> None:
    """Write `tables` to `path` as SNANA's text, in which each row starts with `key`.

    The format allows no empty cell and no space, so NaN becomes -9 and a space an underscore.
    """
    with path.open("w", encoding="utf-8", newline="") as file:
        for n, table in enumerate(tables):
            if n == 0:
                file.writelines(f"# {name}: {value}\n" for name, value in table.attrs.items())
                file.write(f"VARNAMES: {' '.join(table.columns)}\n")
            text = table.select_dtypes("str")
            safe = {k: text[k].str.replace(r'[\s"#]', "_", regex=True) for k in text}
            table.assign(**safe).set_axis([f"{key}:"] * len(table)).to_csv(
                file, sep=" ", header=False, na_rep="-9", float_format="%.9g", lineterminator="\n"
            )


WRITERS: dict[str, Callable[[Tables, Path], None]] = {
    ".csv": _write_csv,
    ".tsv": lambda tables, path: _write_csv(tables, path, "\t"),
    ".ecsv": _write_ecsv,
    ".parquet": _write_parquet,
}


def check_destination(path: Path, *others: str, allow_tables: bool = True) -> None:
    """Raise `InputError` if an output could not be written. Call it before the work.

    Parameters
    ----------
    path : Path
        The output.
    *others : str
        The allowed extensions, such as ".nc", besides those of tables.
    allow_tables : bool
        Whether the extensions of `WRITERS` are allowed.
    """
    suffixes = [*others, *(WRITERS if allow_tables else [])]
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name}: choose an extension from {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"the directory {path.parent} does not exist")
    if path.is_dir():
        raise InputError(f"{path} is a directory, not a file")
    check_writable(path)


def check_writable(path: Path) -> None:
    """Raise `InputError` unless a temporary file can be created and written beside `path`.

    Parameters
    ----------
    path : Path
        The output, which the message names. It is neither created nor changed.
    """
    try:
        with _use_partial_path(path) as partial_path:
            partial_path.write_bytes(b"\0")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _use_partial_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and remove that file on exit."""
    partial_path = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial_path
    finally:
        with suppress(OSError):  # on a read-only file system, even if it does not exist
            partial_path.unlink()


@contextmanager
def attribute_errors_to(path: Path, partial_path: Path) -> Iterator[None]:
    """Make a failed write's `OSError` name the output, and not a temporary file or no file.

    Parameters
    ----------
    path : Path
        The output file or directory.
    partial_path : Path
        The temporary file or directory that is written in its stead.
    """
    try:
        yield
    except OSError as error:
        if error.filename is None:
            is_write_error = error.errno in WRITE_ERRNOS
        else:
            is_write_error = str(error.filename).startswith(str(partial_path))
        if not (is_write_error and error.errno):  # of an input, which may be read meanwhile
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from error


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield an unbuffered temporary file, and rename it to `path` unless an exception occurs."""
    with _use_partial_path(path) as partial_path, attribute_errors_to(path, partial_path):
        with partial_path.open("w+b", buffering=0) as file:
            yield file
        partial_path.replace(path)


def write_file_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """Call `write` on a temporary path and rename it to `path`. A failure keeps an older file."""
    with _use_partial_path(path) as partial_path, attribute_errors_to(path, partial_path):
        write(partial_path)
        partial_path.replace(path)


def write_tables(tables: Tables, path: Path) -> None:
    """Write `tables` in sequence to `path`, atomically, in the format that its extension names."""
    check_destination(path, FITRES_SUFFIX)
    write = WRITERS.get(path.suffix.lower(), write_snana_table)
    write_file_atomically(path, lambda partial: write(tables, partial))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write one `table` to `path`, as `write_tables` does."""
    write_tables([table], path)


def encode_table(table: pd.DataFrame, suffix: str) -> bytes:
    """Return what `write_table` would write for `table` to a file with the extension `suffix`."""
    with tempfile.TemporaryDirectory() as directory:
        write_table(table, path := Path(directory) / f"table{suffix}")
        return path.read_bytes()


def flatten_dataset(dataset: xr.Dataset) -> pd.DataFrame:
    """Return a row for each number of `dataset`: its `quantity`, its coordinates and its `value`.

    A row follows for each of the dataset's attributes, with its text in the column `setting`.
    """
    frames = [
        array.expand_dims(quantity=[name]).to_dataframe("value").reset_index()
        for name, array in dataset.data_vars.items()
    ]
    settings = {"quantity": list(dataset.attrs), "setting": list(map(str, dataset.attrs.values()))}
    table = pd.concat([*frames, pd.DataFrame(settings, dtype="str")], ignore_index=True)
    return table[["quantity", *dataset.dims, "value", "setting"]]


def write_dataset(dataset: xr.Dataset | xr.DataTree, path: Path) -> None:
    """Write `dataset` to `path` atomically, as NetCDF or as a flat table, by its extension."""
    check_destination(path, NETCDF_SUFFIX)
    if path.suffix.lower() == NETCDF_SUFFIX:
        # In memory, because HDF5 crashes the process when a write to a file fails.
        content = dataset.to_netcdf(engine="h5netcdf")
        write_file_atomically(path, lambda partial_path: partial_path.write_bytes(content))
    else:
        assert isinstance(dataset, xr.Dataset)
        write_table(flatten_dataset(dataset), path)
