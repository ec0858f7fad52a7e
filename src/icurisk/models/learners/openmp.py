"""LightGBM needs the system's OpenMP library, which its wheels do not contain."""

from types import ModuleType

from icurisk.errors import InputError


def load_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "LightGBM cannot start without the OpenMP library. Install it with `brew install "
            f"libomp` on macOS, or `apt-get install libgomp1` on Debian and Ubuntu. ({error})"
        ) from error
    return lightgbm
