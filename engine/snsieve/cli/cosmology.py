"""`snsieve cosmology`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from snsieve.classify.registry import COLUMN, DEFAULT_CLASSIFIER
from snsieve.cli import cosmology_options as shared
from snsieve.cli import options as opt
from snsieve.cli.cosmology_options import Pair
from snsieve.cli.reading import protect_inputs, read_and_report, report_reading, report_set_aside
from snsieve.core.errors import InputError
from snsieve.core.parallel import count_cores
from snsieve.cosmology.contaminants import H12
from snsieve.cosmology.exports import (
    CHAIN_SUFFIX,
    DATASET_SUFFIX,
    write_cobaya_dataset,
    write_getdist_chain,
)
from snsieve.cosmology.files import JSON_SUFFIX, M0DIF_SUFFIX, write_result
from snsieve.cosmology.published import BUILT_IN_DIAGRAMS, Published, read_diagram
from snsieve.cosmology.salt2mu import BbcInputs, read_salt2mu
from snsieve.cosmology.settings import Bbc
from snsieve.fit.tables import FitTable, as_fit_table
from snsieve.io.batches import locate_inputs
from snsieve.io.writers import FITRES_SUFFIX, NETCDF_SUFFIX, check_destination
from snsieve.workflows.measurement import (
    detect_fit_table,
    get_unbinned_diagram,
    load_simulations,
    measure_inputs,
)
from snsieve.workflows.samples import assign_probabilities

app = opt.create_app()

OUTPUT_SUFFIXES = (JSON_SUFFIX, M0DIF_SUFFIX, FITRES_SUFFIX, NETCDF_SUFFIX, DATASET_SUFFIX)


def _make_option(help: str, *names: str) -> Any:
    """Create an option in the BBC panel of `--help`."""
    return typer.Option(*names, help=help, rich_help_panel="BBC")


@app.command("cosmology")
def measure_cosmology(
    context: typer.Context,
    output: Annotated[
        list[Path],
        typer.Option(
            "--output", "-o", help=".json, .M0DIF, .FITRES, .nc, or Cobaya's .dataset. Repeatable."
        ),
    ],
    fits: Annotated[
        str | None,
        typer.Argument(help=f"A table of fits or of distances, or {', '.join(BUILT_IN_DIAGRAMS)}."),
    ] = None,
    from_salt2mu: Annotated[Path | None, typer.Option(help="A SALT2mu input file.")] = None,
    model: shared.Model = "wcdm",
    omega_m_prior: shared.OmegaMPrior = None,
    bao: shared.Bao = None,
    cmb: shared.Cmb = None,
    cmb_prior: Annotated[Pair | None, typer.Option(help="The shift R, and its σ.")] = None,
    blind: shared.Blind = "",
    samples: Annotated[
        Path | None, typer.Option(help="A .txt chain to write, for GetDist.")
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the table's own distances.")
    ] = False,
    covariance: Annotated[Path | None, typer.Option(help="Their total covariance.")] = None,
    systematics: Annotated[Path | None, typer.Option(help="A covariance to add.")] = None,
    variant: Annotated[
        list[Path] | None, typer.Option(help="The M0DIF of a 1σ systematic. Repeatable.")
    ] = None,
    biascor: Annotated[
        str | None, _make_option("Simulated Ia, a .nc map, des-sn5yr or built-in.")
    ] = None,
    contaminants: Annotated[
        str, _make_option("Simulated non-Ia, des-sn5yr, built-in, h12 or none.")
    ] = H12,
    classifier: Annotated[str | None, _make_option("See docs/cosmology.md.")] = None,
    probability: Annotated[
        str | None, _make_option("The column, or columns A,B, of P(Ia).")
    ] = None,
    photometry: Annotated[Path | None, _make_option("The light curves, to classify.")] = None,
    objects: Annotated[Path | None, _make_option("Their id, z, zerr, mwebv.")] = None,
    priors: Annotated[Path | None, _make_option("A TOML file, for the templates.")] = None,
    redshifts: Annotated[Pair, _make_option("The range to fit.")] = Bbc.redshifts,
    bins: Annotated[int, _make_option("Logarithmic, in redshift.")] = Bbc.n_bins,
    x1: Annotated[Pair, _make_option("The range to fit.", "--x1")] = Bbc.x1,
    c: Annotated[Pair, _make_option("The range to fit.", "--c")] = Bbc.c,
    lensing: Annotated[float, _make_option("Its scatter, in mag per unit redshift.")] = Bbc.lensing,
    chauvenet: Annotated[bool, _make_option("Reject outliers first.", "--chauvenet")] = False,
    min_p_ia: Annotated[float, _make_option("Cut events at this P(Ia).")] = 0.0,
    max_chi2: Annotated[float, _make_option("Cut events above it, and refit.")] = Bbc.max_chi2,
    no_mass_step: Annotated[bool, _make_option("Fix γ at 0.", "--no-mass-step")] = False,
    keep_uncorrected: Annotated[
        bool, _make_option("Keep events with no correction.", "--keep-uncorrected")
    ] = False,
    allow_bias_mismatch: Annotated[
        bool,
        typer.Option(
            "--allow-bias-mismatch", help="Warn of a bias map for other data, instead of refusing."
        ),
    ] = False,
    workers: opt.Workers = None,
) -> None:
    """Fit BEAMS with bias corrections, and then w."""
    if (fits is None) == (from_salt2mu is None):
        raise InputError("give a table of fits or --from-salt2mu, and not both")
    paths = [Path(name) for name in (fits, biascor, contaminants) if name and Path(name).is_file()]
    destinations = [*output, *filter(None, [samples])]
    for path in destinations:
        check_destination(
            path, *[CHAIN_SUFFIX] if path is samples else OUTPUT_SUFFIXES, allow_tables=False
        )
        protect_inputs(path, *paths, covariance, systematics, photometry, objects, *variant or [])
    universe = shared.create_universe(model, omega_m_prior, cmb_prior, bao, cmb)
    with shared.rename_settings():
        bbc = Bbc(redshifts, x1, c, bins, lensing=lensing, chauvenet=chauvenet, max_chi2=max_chi2)
        bbc = bbc.replace(min_p_ia=min_p_ia, keep_uncorrected=keep_uncorrected)
        bbc = bbc.replace(fixed=("gamma",) if no_mass_step else ())
    bbc_options = _find_given_bbc_options(context)
    inputs: BbcInputs | Published
    if from_salt2mu:
        _refuse_options(bbc_options | {"--covariance": covariance}, "a SALT2mu input file")
        inputs = read_salt2mu(from_salt2mu)
        for path in destinations:
            protect_inputs(path, *inputs.paths)
    elif not (published or covariance) and (source := detect_fit_table(str(fits))) is not None:
        classifier = classifier or (DEFAULT_CLASSIFIER if photometry else COLUMN)
        columns = _parse_probability_columns(probability, classifier)
        table = as_fit_table(source, source.name, columns).exclude_invalid_fits()
        table = _classify_table(table, classifier, photometry, objects, priors, workers)
        inputs = load_simulations(table, bbc, biascor, contaminants, classifier)
    else:
        is_snana_file = {p.name: p.suffix.lower() in (M0DIF_SUFFIX, FITRES_SUFFIX) for p in output}
        _refuse_options(bbc_options | is_snana_file, "published distances")
        inputs = read_diagram(str(fits), covariance=covariance, systematics=systematics)
        systematics = None  # `inputs` includes them
        report_reading(inputs.understood)
    if isinstance(inputs, BbcInputs):
        report_reading(inputs.table.understood)
        report_set_aside(inputs.table.set_aside)
        inputs = replace(inputs, bbc=inputs.bbc.replace(allow_bias_mismatch=allow_bias_mismatch))
    measurement = measure_inputs(inputs, universe, blind, systematics, variant or [])
    extra_values = {"n_set_aside": measurement.excluded_count, "notes": measurement.notes}
    for path in output:
        if path.suffix.lower() == DATASET_SUFFIX:
            write_cobaya_dataset(get_unbinned_diagram(inputs, measurement), path)
        else:
            write_result(measurement.result, measurement.fits, path, extra_values)
    if samples:
        write_getdist_chain(measurement.result, samples)
    shared.print_result(measurement.result)
    for note in measurement.notes:
        typer.echo(f"Note: {note}")
    typer.echo(f"Wrote {', '.join(map(str, destinations))}", err=True)


def _find_given_bbc_options(context: typer.Context) -> dict[str, Any]:
    """Return, by option of the BBC panel, whether it differs from its default."""
    options = [p for p in context.command.params if getattr(p, "rich_help_panel", None) == "BBC"]
    return {p.opts[0]: context.params[str(p.name)] != p.default for p in options}


def _refuse_options(values: dict[str, Any], source: str) -> None:
    """Raise `InputError` for the first option that is set in `values`: `source` excludes it."""
    if option := next(filter(values.get, values), None):
        raise InputError(f"{option} does not go with {source}")


def _parse_probability_columns(probability: str | None, classifier: str) -> list[str] | None:
    """Return the `probability` of `as_fit_table`: no columns unless `classifier` reads them."""
    if classifier == COLUMN:
        return probability.split(",") if probability else None
    _refuse_options({"--probability": probability}, "another classifier")
    return []


def _classify_table(
    table: FitTable,
    classifier: str,
    photometry: Path | None,
    objects: Path | None,
    priors_file: Path | None,
    workers: int | None,
) -> FitTable:
    if not photometry:
        options = {"--objects": objects, "--priors": priors_file}
        _refuse_options(options, "fits alone; add --photometry")
    light_curves, priors = None, opt.build_priors(None, priors_file, None)
    if photometry:
        photometry, objects = locate_inputs(photometry, objects)
        light_curves = read_and_report(photometry, objects=objects)
    with opt.show_progress("classified") as progress:
        workers = workers or count_cores()
        return assign_probabilities(table, classifier, light_curves, priors, progress, workers)
