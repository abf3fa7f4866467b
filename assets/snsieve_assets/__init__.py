"""snsieve's built-in data. SOURCES.md credits it; the scripts in assets/build rebuild it."""

from pathlib import Path

DIRECTORY = Path(__file__).parent
TEMPLATES = DIRECTORY / "templates.npz"
BANDPASSES = DIRECTORY / "bandpasses.npz"
VEGA = DIRECTORY / "vega.npz"
DUST_MAP = DIRECTORY / "dust.npz"
POPULATION = DIRECTORY / "population.json"
CLASSES = DIRECTORY / "classes.toml"
LIBRARIES = DIRECTORY / "libraries.toml"
EXAMPLES = DIRECTORY / "examples"
SALT = DIRECTORY / "salt"
SURVEYS = DIRECTORY / "surveys"
NETWORKS = DIRECTORY / "networks"
DIAGRAMS = DIRECTORY / "diagrams"
PROBES = DIRECTORY / "probes"
HUBBLE = DIRECTORY / "hubble"
STUDY = DIRECTORY / "study"
LESSONS = DIRECTORY / "lessons"
