import pytest

PDES = ["wave", "heat", "burgers_i", "burgers_ii", "kdv", "kawahara", "nws", "sine_gordon"]


@pytest.fixture
def solve():
    from hydra import compose, initialize_config_module
    from omegaconf import OmegaConf

    from eqdiscover import pipeline
    from eqdiscover.configuration import component, settings_from

    def result_of(*overrides):
        with initialize_config_module("eqdiscover.conf", version_base="1.3"):
            config = compose("config", ["method=gep", "simulate=false", *overrides])
            keys = OmegaConf.to_container(config, resolve=True)
        return pipeline.solve(component(keys["problem"], "problem"), settings_from(keys))[1]

    return result_of


@pytest.mark.parametrize("problem", [*PDES, "advection_source"])
def test_the_papers_problems_are_solved_from_the_core_terminals(solve, problem):
    truth = solve(f"problem={problem}").truth
    assert truth.terms_match
    assert truth.max_relative_error < 1e-3


def test_the_papers_preset_finds_the_wave_equation(solve):
    assert solve("problem=wave", "experiment=vaddireddy2020").truth.terms_match


def test_the_command_draws_the_tree_the_front_and_the_fitness(command):
    status, _, results = command("problem=advection_source", "method=gep")
    ((folder, result),) = results.items()
    assert (status, result["verdict"]) == (0, "supported")
    assert {"expression_tree", "front", "fitness"} <= {path.stem for path in folder.glob("*.png")}
