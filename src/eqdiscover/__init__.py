"""Find the differential equation behind measured or simulated data."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eqdiscover.api import Discovery, UserError, discover, load

__all__ = ["Discovery", "UserError", "discover", "load"]


def __getattr__(name: str) -> Any:
    """Import the API at its first use, since the command's help and errors need none of it."""
    if name not in __all__:
        raise AttributeError(f"module 'eqdiscover' has no attribute '{name}'")
    from eqdiscover import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
