"""`snsieve classify`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from snsieve.classify import registry
from snsieve.classify.base import OK, Classifier, PriorUse
from snsieve.classify.network_classifier import NetworkClassifier
from snsieve.classify.neural.network import BUILT_IN_NETWORKS, load_network
from snsieve.cli import options as opt
from snsieve.cli.reading import process_batches, protect_inputs, read_batches
from snsieve.cli.reading_options import ReadingOptions, add_reading_options
from snsieve.core.errors import InputError
from snsieve.io.batches import locate_inputs
from snsieve.io.writers import (
    NETCDF_SUFFIX,
    check_destination,
    open_atomically,
    write_table,
    write_tables,
)
from snsieve.populations.priors import MODELS, YOUNG
from snsieve.workflows.catalogue import classify_catalogue
from snsieve.workflows.follow_up import PURPOSES, create_target_list, predict_night, rank_targets
from snsieve.workflows.posteriors import create_posterior_classifier, write_posteriors
from snsieve.workflows.visibility import compute_midnight, parse_site

app = opt.create_app()

RNN = "rnn"  # stands for the network that --network names
SUMMARY = "{classified} of {total} classified: {ia} Ia, {impostors} impostors, {noted} with notes"


def list_models() -> list[str]:
    """Return the values of `--model`: the templates' models, and each other classifier."""
    excluded = registry.TEMPLATES, *BUILT_IN_NETWORKS
    others = [name for name in registry.list_catalogue_classifiers() if name not in excluded]
    return [*MODELS, RNN, *others]


def find_classifier_name(model: str | None) -> str:
    """Return the registered classifier that the value `model` of `--model` stands for."""
    if model not in (None, *list_models()):
        raise InputError(f"--model must be one of {', '.join(list_models())}, got {model!r}")
    if model is None or model in MODELS:
        return registry.TEMPLATES
    return registry.BASE_NETWORK if model == RNN else model


def _select_classifier(model: str | None, network: str | None) -> Classifier:
    name = find_classifier_name(model)
    if model == RNN or (network and model is None):
        return NetworkClassifier(load_network(network or registry.BASE_NETWORK))
    if network:
        raise InputError(f"--network goes with --model {RNN}, got --model {model}")
    return registry.CLASSIFIERS[name]


def _count_results(counts: Counter[str], table: pd.DataFrame) -> pd.DataFrame:
    """Add the rows of the catalogue `table` to the `counts` of `SUMMARY`, and return it."""
    classified = table[table["status"] == OK]
    is_impostor = classified["impostor"].fillna(False).astype(bool)
    counts.update(total=len(table), classified=len(classified), impostors=is_impostor.sum())
    counts.update(ia=(classified["type"][~is_impostor] == "Ia").sum())
    counts.update(noted=(classified["notes"] != "").sum())
    return table


def _align_columns(tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield `tables` with the same columns. One with no result may lack the classifier's own."""
    leading = []
    for table in tables:
        leading.append(table)
        if (table["status"] == OK).any():
            break
    for table in chain(leading, tables):
        yield table.reindex(columns=leading[-1].columns)


@app.command()
@add_reading_options
def classify(
    photometry: opt.Photometry,
    output: opt.Output,
    objects: opt.Objects = None,
    photoz: Annotated[Path | None, typer.Option(help="A table of host P(z).")] = None,
    model: Annotated[str | None, typer.Option(help=f"{', '.join(list_models())}.")] = None,
    network: Annotated[
        str | None, typer.Option(help=f"{', '.join(BUILT_IN_NETWORKS)} or a file.")
    ] = None,
    priors: opt.PriorsFile = None,
    templates: opt.Templates = None,
    fractions: Annotated[str | None, typer.Option(help="equal, rates, or Ia=2,II-P=1,…")] = None,
    blind: Annotated[bool, typer.Option("--blind", help="Ignore brightness, for BEAMS.")] = False,
    hosts: Annotated[bool, typer.Option("--hosts", help="Use host mass and offset.")] = False,
    peak_snr: Annotated[float | None, typer.Option(help="Peak S/N for follow-up.")] = None,
    young: Annotated[bool, typer.Option("--young", help="Found within 21 days.")] = False,
    night: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The evening to predict for.")
    ] = None,
    rank: Annotated[str | None, typer.Option(help=f"For --night: {', '.join(PURPOSES)}.")] = None,
    limit_mag: Annotated[float | None, typer.Option(help="The spectrograph's, for --rank.")] = None,
    site: Annotated[str | None, typer.Option(help="Like Paranal, or LONGITUDE,LATITUDE.")] = None,
    targets: Annotated[Path | None, typer.Option(help="Also write the target list here.")] = None,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    *,
    reading: ReadingOptions,
) -> None:
    photometry, objects = locate_inputs(photometry, objects)
    check_destination(output, NETCDF_SUFFIX)
    protect_inputs(output, photometry, objects, photoz, reading["filters"], priors)
    classifier = _select_classifier(model, network)
    is_netcdf = output.suffix.lower() == NETCDF_SUFFIX
    has_template_options = any([templates, young, peak_snr is not None])
    if classifier.prior_use is PriorUse.FRACTIONS and has_template_options:
        raise InputError(f"--model {model} takes no --templates, --young or --peak-snr")
    has_priors = any([has_template_options, priors, fractions, hosts, photoz])
    if has_priors and classifier.prior_use not in (PriorUse.ALL, PriorUse.FRACTIONS):
        raise InputError(f"--model {model or RNN} takes no priors, templates or P(z)")
    if is_netcdf and classifier is not registry.CLASSIFIERS[registry.TEMPLATES]:
        raise InputError(f"--model {model or RNN} has no posteriors for NetCDF; write a table")
    observatory = parse_site(site) if site else None
    if rank not in (None, *PURPOSES):
        raise InputError(f"--rank must be one of {', '.join(PURPOSES)}, got {rank!r}")
    if (rank or site) and not night:
        raise InputError("--rank and --site need --night, as in --night 2027-01-31")
    if (targets or limit_mag is not None) and not rank:
        raise InputError("--targets and --limit-mag need --rank")
    if night and (is_netcdf or classifier.prior_use is PriorUse.IA_FRACTION):
        raise InputError(f"--night needs a table as output, and another model than {RNN}")
    if targets:
        check_destination(targets)
        protect_inputs(targets, photometry, objects, photoz, reading["filters"], priors)
    model_priors = opt.build_priors(model if model in MODELS else None, priors, templates)
    age = YOUNG if young else model_priors.age
    model_priors = model_priors.replace(age=age, blind=blind or model_priors.blind)
    model_priors = model_priors.replace(hosts=hosts or model_priors.hosts)
    if peak_snr is not None:
        selection = replace(model_priors.selection, peak_snr=peak_snr)
        model_priors = model_priors.replace(selection=selection)
    if fractions == "rates":
        model_priors = model_priors.replace(rates=True)
    elif fractions == "equal":
        model_priors = model_priors.replace(rates=False, ia_fraction=0.5)
    elif fractions:
        by_type = opt.parse_named_numbers(fractions, "Ia=2,II-P=1,Ibc=0.5")
        model_priors = model_priors.with_fractions(by_type)
    reading |= {"objects": objects, "photoz": photoz}
    classifier = create_posterior_classifier() if is_netcdf else classifier
    work = partial(classify_catalogue, priors=model_priors, classifier=classifier)
    batches = read_batches(photometry, classifier.batch_size, **reading)
    tables = process_batches(work, batches, "classified", workers, scheduler)
    counts = Counter[str]()
    tables = map(partial(_count_results, counts), tables)
    if is_netcdf:
        with open_atomically(output) as file:
            write_posteriors(tables, file)
    elif night and rank:
        results = pd.concat(tables, ignore_index=True)
        results = rank_targets(results, rank, night.date(), limit_mag=limit_mag, site=observatory)
        write_table(results, output)
        if targets:
            write_table(create_target_list(results), targets)
    elif night:
        midnight = compute_midnight(night.date(), observatory)
        write_table(predict_night(pd.concat(tables), midnight), output)
    else:
        write_tables(_align_columns(tables), output)
    typer.echo(f"{SUMMARY.format_map(counts)}. Wrote {output}", err=True)
