import dataclasses
import tomllib
from pathlib import Path

import pytest
import yaml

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


@pytest.mark.parametrize("paper", presets.names("experiment"))
def test_every_preset_for_a_problem_and_method_composes(paper, command):
    pairs = [
        (problem, method)
        for problem in presets.names("problem")
        for method in presets.names("method")
        if (ROOT / "experiments" / paper / f"{problem}_{method}.yaml").exists()
    ]
    assert pairs
    for problem, method in pairs:
        choices = f"experiment={paper}", f"problem={problem}", f"method={method}"
        status, output, _ = command(*choices, "--cfg", "job")
        assert status == 0, output.err
        config = yaml.safe_load(output.out)
        assert dataclasses.is_dataclass(component(config["method"], "method"))


@pytest.mark.parametrize(
    ("group", "name"), [(g, name) for g in ("features", "method") for name in presets.names(g)]
)
def test_each_choice_builds_without_hydra(group, name):
    chosen = {"method": "stridge", "features": None, group: name}
    assert dataclasses.is_dataclass(component(choice(**chosen, device="cpu")[group], group))
