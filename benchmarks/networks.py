"""The recurrent networks: accuracy, speed, and SuperNNova beside them.

    python benchmarks/networks.py DATA [accuracy] [bright] [record] [speed] [export]

`record` is `accuracy`, and writes each network's figures into its file. `export` writes Base's
training sample to ./supernnova for supernnova_peer.py. If that has trained a model there,
`accuracy` includes it. Offline, set SNCOSMO_DATA_DIR as assets/build/v19_library.py explains.
"""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import snsieve
import snsieve_assets
from salt_reference import read_real_curves
from snsieve.classify.neural.features import EVERYTHING
from snsieve.classify.neural.network import BUILT_IN_NETWORKS, Network
from snsieve.classify.registry import TEMPLATES
from snsieve.core.statistics import compute_selection_metrics
from snsieve.data.light_curves import LightCurveBatch
from snsieve.simulate.rolling import Simulation
from snsieve.training.config import load_recipe
from snsieve.workflows.samples import Sample

PEER_PATH = Path("supernnova")
REALISATION_COUNT = 10
SEED = 7


def apply_salt_cuts(curves: LightCurveBatch) -> LightCurveBatch:
    """Return those of `curves` whose SALT fits pass the default cuts."""
    return curves.select_objects(np.flatnonzero(snsieve.fit_sample(curves)["passes_cuts"]))


def simulate_des(scenario: snsieve.Scenario, count: int = REALISATION_COUNT) -> LightCurveBatch:
    """Simulate `count` realisations of DES for `scenario`, and apply the SALT cuts."""
    simulation = Simulation(scenario, [snsieve.load_survey("des")], SEED)
    return LightCurveBatch.concatenate_batches(
        [apply_salt_cuts(simulation.simulate_realisation(i)) for i in range(count)]
    )


def create_bright_ibc_scenario() -> snsieve.Scenario:
    """Return a scenario of the built-in Ibc alone, as luminous as Ia."""
    baseline = snsieve.SCENARIOS["baseline"]
    ibc = replace(baseline.contaminants["Ibc"], abs_mag=-19.2, mag_scatter=0.5)
    return baseline.replace(contaminants={"Ibc": ibc}).with_ia(rate=0.0)


def load_real_sample(data: Path, name: str) -> LightCurveBatch:
    """Load the sample `name`, with its types, from the reference directory `data`."""
    curves = read_real_curves(data / "real" / name)
    objects = pd.read_csv(data / "real" / name / "objects.csv", dtype={"id": str})
    objects = objects.set_index("id").reindex(curves.objects["id"])
    curves.objects["type"] = objects["type"].array
    return curves.select_objects(
        np.flatnonzero(objects.get("in_random_sample", objects["z"].notna()))
    )


def load_networks() -> dict[str, Network]:
    """Load the built-in networks, and SuperNNova's if it has been trained."""
    networks = {name: snsieve.load_network(name) for name in BUILT_IN_NETWORKS}
    if (path := PEER_PATH / "peer/model.pt").exists():
        from snsieve.training.supernnova import import_supernnova

        networks["SuperNNova"] = import_supernnova(path, (0.05, 1.3), "des", {})
    return networks


def compute_scores(network: Network, curves: LightCurveBatch) -> dict[str, float]:
    """Score `network` on `curves`, in per cent. An object with no P(Ia) counts as not selected."""
    p_ia = np.nan_to_num(network.classify(curves)[0])
    is_ia = (curves.objects["type"] == "Ia").to_numpy()
    metrics = compute_selection_metrics(is_ia, p_ia > 0.5)._asdict()
    matched = compute_selection_metrics(is_ia, p_ia > np.quantile(p_ia[is_ia], 0.005))
    metrics["contamination at 99.5%"] = matched.contamination
    return {name: round(100 * float(value), 2) for name, value in metrics.items()}


def measure_accuracy(data: Path, save_scores: bool = False) -> None:
    """Score each network on simulations and on `data`; `save_scores` updates the built-in files."""
    samples = {
        "published baseline": simulate_des(
            snsieve.SCENARIOS["baseline"].with_templates("published")
        ),
    }
    samples |= {
        name: apply_salt_cuts(load_real_sample(data, name)) for name in ["snphotcc", "des3yr_ia"]
    }
    samples["des3yr_ia, no cuts"] = load_real_sample(data, "des3yr_ia")
    for name, curves in samples.items():
        non_ia_fraction = (curves.objects["type"] != "Ia").mean()
        print(f"{name}: {len(curves)}, of which {non_ia_fraction:.1%} are not Ia")
    for name, network in load_networks().items():
        figures = {test: compute_scores(network, curves) for test, curves in samples.items()}
        print(name, network.about.get("cpu_seconds"), network.about.get("light_curves"))
        print(pd.DataFrame(figures).T.to_string())
        if save_scores and name in BUILT_IN_NETWORKS:
            about = {**network.about, "per_cent_after_cuts": figures}
            replace(network, about=about).save(snsieve_assets.NETWORKS / f"{name}.npz")


def classify_bright_ibc() -> None:
    """Print how often each classifier takes a luminous Ibc for a Ia."""
    sample = Sample.from_light_curves(simulate_des(create_bright_ibc_scenario(), count=2))
    for name in [*BUILT_IN_NETWORKS, TEMPLATES]:
        is_ia = sample.classify_events(name).p_ia > 0.5
        print(f"{name} calls {is_ia.mean():.0%} of {len(sample.table)} Ibc Ia")


def measure_speed() -> None:
    """Print the throughput of the Base network, and of PyTorch's LSTM on the same inputs."""
    curves = snsieve.simulate_light_curves("baseline", ["des"], number=50_000, seed=11)
    network = snsieve.load_network()
    nightly_network = replace(network, phases=EVERYTHING)
    for label, variant in {"as shipped": network, "on every night": nightly_network}.items():
        variant.classify(curves.select_objects(np.arange(10)))
        start = time.process_time()
        variant.classify(curves)
        print(f"Light curves a second, {label}: {len(curves) / (time.process_time() - start):,.0f}")

    import torch

    torch.set_num_threads(1)
    inputs, counts = nightly_network.compute_inputs(curves)
    sequences = torch.from_numpy(inputs).split(counts.tolist())
    packs = [
        torch.nn.utils.rnn.pack_sequence(sequences[n : n + 1000], False)
        for n in range(0, len(curves), 1000)
    ]
    lstm, start = torch.nn.LSTM(inputs.shape[1], 32, 2, bidirectional=True), time.process_time()
    with torch.no_grad():
        for pack in packs:
            lstm(pack)
    throughput = len(curves) / (time.process_time() - start)
    print(f"PyTorch's LSTM alone, as SuperNNova runs it: {throughput:,.0f}")


def export_training_sample() -> None:
    """Write Base's training sample, and a small sample in SuperNNova's input format."""
    (PEER_PATH / "raw").mkdir(parents=True, exist_ok=True)
    curves = snsieve.simulate_light_curves("baseline", ["des"], number=2000, seed=1)
    points, objects = curves.points().round(3), curves.objects
    names = {"id": "SNID", "mjd": "MJD", "flux": "FLUXCAL", "fluxerr": "FLUXCALERR"}
    points = points.rename(columns=names).assign(FLT=points["band"].str[-1])
    points.to_csv(PEER_PATH / "raw/DES_PHOT.csv", index=False)
    head = pd.DataFrame({"SNID": objects["id"], "SNTYPE": 1 + (objects["type"] != "Ia")})
    head["PEAKMJD"] = objects["sim_t0"]
    for name in ["HOSTGAL_SPECZ", "HOSTGAL_PHOTOZ"]:
        head[name], head[f"{name}_ERR"] = objects["z"].round(4), objects["zerr"]
    head.assign(SIM_REDSHIFT_CMB=objects["z"]).to_csv(PEER_PATH / "raw/DES_HEAD.csv", index=False)
    sample = load_recipe("base").simulate_sample(os.cpu_count() or 1)
    steps, counts = replace(snsieve.load_network(), phases=EVERYTHING).extract_steps(sample)
    redshifts = sample.objects[["z", "zerr"]].to_numpy("f4")
    is_ia = sample.objects["is_ia"].to_numpy()
    np.savez(PEER_PATH / "sample", steps=steps, counts=counts, redshifts=redshifts, is_ia=is_ia)


if __name__ == "__main__":
    os.environ.setdefault("SNCOSMO_DATA_DIR", str(Path(sys.argv[1], "sncosmo")))
    jobs: dict[str, Callable[[], None]] = {
        "accuracy": partial(measure_accuracy, Path(sys.argv[1])),
        "bright": classify_bright_ibc,
        "record": partial(measure_accuracy, Path(sys.argv[1]), save_scores=True),
        "speed": measure_speed,
        "export": export_training_sample,
    }
    for job_name in sys.argv[2:]:
        jobs[job_name]()
