"""Bayesian photometric classification of supernovae. `__init__.pyi` lists what it offers."""

import lazy_loader

# Each name is imported when it is first used, so that `snsieve --help` need not wait for them all.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
