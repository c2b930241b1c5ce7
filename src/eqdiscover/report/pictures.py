"""Drawing the data and each stage's record, through the module in `plots/` named after its kind."""

import importlib
import io
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from matplotlib.figure import Figure

from eqdiscover.data.observations import Observations
from eqdiscover.report.plots import data, functions
from eqdiscover.result import Curve, Detail
from eqdiscover.stopwatch import importing

DOTS_PER_INCH = 110
PLOT_PACKAGES = ("eqdiscover.report.plots", "eqdiscover.papers.plots")


def draw_all(
    observations: Observations, details: Iterable[Detail], curves: Mapping[str, Curve] | None = None
) -> dict[str, bytes]:
    """PNG images by file stem. Where stems repeat, as in a system, the later ones get numbers."""
    pictures: dict[str, bytes] = {}
    for module, subject in [(data, observations), (functions, curves), *_with_modules(details)]:
        try:
            for stem, figure in module.draw(subject).items():
                numbered = (f"{stem}_{count}" for count in range(2, len(pictures) + 2))
                pictures[next(s for s in (stem, *numbered) if s not in pictures)] = png(figure)
        except (ValueError, ArithmeticError) as error:
            # Matplotlib refuses some extreme values, which must not cost the user a result.
            logging.getLogger(__name__).error("%s drew nothing: %s", module.__name__, error)
    return pictures


def extras(details: Iterable[Detail]) -> dict[str, bytes]:
    """The files, other than pictures, that belong to the records, by name."""
    with tempfile.TemporaryDirectory() as scratch:
        for module, detail in _with_modules(details):
            if hasattr(module, "save"):
                module.save(detail, Path(scratch))
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def _with_modules(details: Iterable[Detail]) -> Iterator[tuple[ModuleType, Detail]]:
    for detail in details:
        for name in filter(find_spec, (f"{package}.{detail.kind}" for package in PLOT_PACKAGES)):
            with importing():
                module = importlib.import_module(name)
            yield module, detail
