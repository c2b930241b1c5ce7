import numpy as np
import pandas as pd
import pytest

from eqdiscover.data.observations import Grid
from eqdiscover.data.readers.assembly import read
from eqdiscover.data.readers.base import ReadOptions


class Sample:
    """A small field on a grid, which tests save in some way and expect to read back."""

    t = np.arange(20) * 0.25
    x = np.arange(36) * 0.125 - 1
    u = np.sin(x - t[:, None]) * np.exp(-0.1 * t[:, None]) + 0.3 * x

    def frame(self):
        t, x = np.meshgrid(self.t, self.x, indexing="ij")
        return pd.DataFrame({"t": t.ravel(), "x": x.ravel(), "u": self.u.ravel()})

    def check(self, observations, tolerance=0.0):
        (run,) = observations.runs
        assert isinstance(run, Grid)
        assert list(run.coordinates) == ["t", "x"]
        np.testing.assert_allclose(run.coordinates["t"], self.t, atol=1e-12)
        np.testing.assert_allclose(run.coordinates["x"], self.x, atol=1e-12)
        (values,) = run.fields.values()
        np.testing.assert_allclose(values, self.u, rtol=0, atol=tolerance)


@pytest.fixture
def sample():
    return Sample()


@pytest.fixture
def load():
    return lambda *sources, **options: read(sources, ReadOptions(**options))


@pytest.fixture
def load_text(tmp_path, load):
    def save_and_load(text, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding=encoding, newline="")
        return load(path, **options)

    return save_and_load
