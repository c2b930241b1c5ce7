import dataclasses
import tomllib
from pathlib import Path

import pytest

from eqdiscover import presets
from eqdiscover.configuration import choice, component

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_folder_of_code_and_config():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {
        ".".join([package, *path.parent.relative_to(ROOT / source).parts])
        for package, source in setup["package-dir"].items()
        for path in (ROOT / source).rglob("*")
        if path.suffix in (".py", ".yaml", ".html")
    }
    assert folders <= set(setup["packages"])


@pytest.mark.parametrize(
    ("group", "name"), [(g, name) for g in ("features", "method") for name in presets.names(g)]
)
def test_each_choice_builds_without_hydra(group, name):
    chosen = {"method": "stridge", "features": None, group: name}
    assert dataclasses.is_dataclass(component(choice(**chosen, device="cpu")[group], group))
