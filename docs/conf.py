"""The settings of Sphinx. Build the site with `sphinx-build -W docs site`."""

from importlib.metadata import version as get_version

project = "snsieve"
release = get_version(project)
copyright = "2027, the snsieve developers"
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = f"snsieve {release}"
html_copy_source = False
