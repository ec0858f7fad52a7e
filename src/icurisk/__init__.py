"""Raw ICU data in; a calibrated, honestly validated model of hospital mortality out."""

import lazy_loader

__version__ = "0.1.0"

# The public names stand in __init__.pyi. Each loads on first use, so that `icurisk --help` pays
# for no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
