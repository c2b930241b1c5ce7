"""The one exception that reaches users as a message, with no traceback."""

import math
from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in the input or the settings. Its one line gives the cause and the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a mistyped name, with the nearest known name or else a list of them."""
    options = sorted(known)
    by_lower = {option.lower(): option for option in options}
    nearest = get_close_matches(name.lower(), by_lower, n=1)
    listing = ", ".join(options[:24]) + (", ..." if len(options) > 24 else "")
    advice = f"Did you mean '{by_lower[nearest[0]]}'?" if nearest else f"Choose from: {listing}."
    return UserError(f"unknown {kind} '{name[:60]}'. {advice}")


def require_whole(key: str, value: object, low: int, high: int | None = None) -> None:
    """Refuse a setting that is not a whole number in the range."""
    if type(value) is not int or not low <= value <= (math.inf if high is None else high):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise UserError(f"{key} is {value}; give a whole number {span}.")


def require_amount(key: str, value: object) -> None:
    """Refuse a setting that is not a finite number of at least zero."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise UserError(f"{key} is {value}; give a number of at least 0.")
