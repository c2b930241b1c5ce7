from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from eqdiscover.cache import cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EQDISCOVER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def filled(value):
    return lambda: {"a": np.full(50_000, value)}


def test_results_are_kept_by_their_parameters():
    assert cached("run", (1, 2.0), filled(1))["a"][0] == 1
    assert cached("run", (1, 2.0), filled(2))["a"][0] == 1
    assert cached("run", (1, 2.5), filled(3))["a"][0] == 3


@pytest.mark.parametrize("kept", [0, 3, 1000, -1])
def test_a_damaged_file_is_replaced(folder, kept):
    cached("run", 0, filled(1))
    (path,) = folder.iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    assert cached("run", 0, filled(2))["a"][0] == 2
    assert cached("run", 0, filled(3))["a"][0] == 2


def test_an_interrupted_write_leaves_nothing(folder, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cached("run", 0, filled(1))
    assert not list(folder.iterdir())


def test_concurrent_runs_leave_one_whole_file(folder):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: cached("run", 0, filled(n)), range(16)))
    assert all(np.ptp(result["a"]) == 0 for result in results)
    assert len(list(folder.iterdir())) == 1
    assert 0 <= cached("run", 0, filled(-1))["a"][0] < 16


def test_a_folder_that_cannot_be_made_only_costs_time(folder):
    folder.write_text("a file in the way")
    assert cached("run", 0, filled(1))["a"][0] == 1
