from pathlib import Path

import pytest

from benchmarks.gep_peers import PDES, solve

BURGERS = Path(__file__).parents[4] / "shared/data/grids/burgers.mat"


@pytest.mark.parametrize("problem", [*PDES, "advection_source"])
def test_the_papers_problems_are_solved_with_its_functions(problem):
    truth = solve(f"problem={problem}", "experiment=paper_functions").truth
    assert truth.terms_match
    assert truth.max_relative_error < 1e-3


def test_the_papers_preset_finds_the_wave_equation():
    assert solve("problem=wave", "experiment=vaddireddy2020").truth.terms_match


@pytest.mark.skipif(not BURGERS.exists(), reason="needs the public grids")
def test_a_noisy_grid_is_judged_in_the_weak_form():
    result = solve("problem=file", f"problem.path={BURGERS}", "noise=0.1", "method.patience=60")
    found = {str(term): value for term, value in result.equations[0].by_term().items()}
    assert found == pytest.approx({"u*u_x": -1, "u_xx": 0.1}, rel=0.02)


def test_the_command_draws_the_tree_the_front_and_the_fitness(command):
    status, _, results = command("problem=advection_source", "method=gep")
    ((folder, result),) = results.items()
    assert (status, result["verdict"]) == (0, "supported")
    assert {"expression_tree", "front", "fitness"} <= {path.stem for path in folder.glob("*.png")}
