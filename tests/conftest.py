import json

import numpy as np
import pandas as pd
import pytest

from eqdiscover import cli


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of simulations and samples."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EQDISCOVER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def drifting_modes():
    """Three modes that obey u_t = -0.8*u_x + 0.05*u_xx, as a function of t and x."""

    def field(t, x):
        modes = ((1, 1.0), (2, 0.7), (5, 0.4))
        return sum(a * np.exp(-0.05 * k**2 * t) * np.sin(k * (x - 0.8 * t) + k) for k, a in modes)

    return field


@pytest.fixture(scope="session")
def drift_table(drifting_modes):
    t, x = np.meshgrid(np.linspace(0, 2, 41), np.arange(64) * np.pi / 32, indexing="ij")
    return pd.DataFrame({"t": t.ravel(), "x": x.ravel(), "u": drifting_modes(t, x).ravel()})


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `discover` in an empty folder, and give its status, output and results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("eqdiscover.report.terminal.PATIENCE", 1e3)

    def run(*arguments):
        before = set(tmp_path.rglob("result.json"))
        status = cli.main([str(argument) for argument in arguments])
        written = sorted(set(tmp_path.rglob("result.json")) - before)
        return status, capsys.readouterr(), {p.parent: json.loads(p.read_bytes()) for p in written}

    return run
