import os
import subprocess
import sys

from numba.core.caching import CacheImpl

from eqdiscover.compiling import kernel

CALLER = """
from eqdiscover.compiling import kernel
from demo.factors import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""


def test_a_kernel_is_cached_until_a_module_that_it_uses_changes(tmp_path):
    def value_and_cache_hits():
        script = "from demo.caller import scaled; print(scaled(1), len(scaled.stats.cache_hits))"
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/caller.py").write_text(CALLER)
    (tmp_path / "demo/factors.py").write_text("FACTOR = 2")
    assert value_and_cache_hits() == ["2", "0"]
    assert value_and_cache_hits() == ["2", "1"]
    (tmp_path / "demo/factors.py").write_text("FACTOR = 3")
    assert value_and_cache_hits() == ["3", "0"]


def test_a_kernel_runs_where_no_folder_is_writable(monkeypatch):
    def refuse(self):
        raise PermissionError

    for locator in CacheImpl._locator_classes:
        monkeypatch.setattr(locator, "ensure_cache_path", refuse)

    @kernel(nogil=True)
    def doubled(x):
        return 2 * x

    assert doubled(4) == 8
    assert doubled.stats.cache_path is None
