"""Wall time of the whole command on scattered readings."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import sensor_suite as suite
from benchmarks.scaling_speed import time_command
from eqdiscover.data.observations import Observations
from eqdiscover.papers.sensors import SYSTEMS, Sensors

GROWING = (
    suite.Layout(20, 60, 0.03),
    suite.Layout(20, 600, 0.03),
    suite.Layout(0, 2500, 0.04),
    suite.Layout(0, 25_000, 0.04),
)


def sections() -> Iterator[str]:
    rows = []
    for name in SYSTEMS:
        case = Sensors(system=name, sensor_noise=0.05, seed=1).load()
        terms = ",".join(f"'{term}'" for term in case.truth.equations[0].terms)
        times = [*_timed(case.observations), *_timed(case.observations, f"library.only=[{terms}]")]
        rows.append([name, *times])
    yield suite.section(
        "Sensors: speed",
        "`discover problem=file` on 16 sensors with a noise of 0.05. Wall seconds include starting "
        "Python, imports, plots and files; `seconds.total` leaves out the start.",
        ["System", "Wall", "`seconds.total`", "Wall with `library.only`", "`seconds.total`"],
        rows,
    )
    burgers = next(system for system in suite.TUNED if system.name == "Burgers")
    readings = [suite.readings(burgers, layout, seed=0) for layout in GROWING]
    yield suite.section(
        "Sensors: ten times the readings",
        "The same command on one solution of Burgers' equation.",
        ["Layout", "Readings", "Wall", "`seconds.total`"],
        [
            [str(layout), str(data.runs[0].shape[0]), *_timed(data)]
            for layout, data in zip(GROWING, readings, strict=True)
        ],
    )


def _timed(observations: Observations, *keys: str) -> tuple[str, str]:
    columns = {**observations.runs[0].coordinates, **observations.runs[0].fields}
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), np.column_stack(list(columns.values()))
        np.savetxt(folder / "data.csv", table, delimiter=",", header=",".join(columns), comments="")
        arguments = ["problem=file", "problem.path=data.csv", "hydra.run.dir=run", *keys]
        wall, _ = time_command(*arguments, folder=folder)
        total = json.loads((folder / "run" / "result.json").read_text())["seconds"]["total"]
    return f"{wall:.1f}", f"{total:.1f}"
