import pytest

SUPPORTED = ["burgers_i", "burgers_ii", "kdv", "sine_gordon"]
RIVALS = {"wave": ["u_xxx", "u_xxxxx"], "heat": ["u_xxxx"]}


def result_of(command, *arguments):
    status, _, results = command(*arguments, "simulate=false")
    assert status == 0
    return next(iter(results.values()))


@pytest.mark.parametrize("problem", [*SUPPORTED, *RIVALS, "kawahara", "nws"])
def test_defaults_find_the_papers_equations(command, problem):
    result = result_of(command, f"problem={problem}")
    assert result["truth"]["terms_match"]
    assert result["truth"]["max_relative_error"] < 1e-4
    assert result["verdict"] == ("supported" if problem in SUPPORTED else "ambiguous")
    if problem in RIVALS:
        assert [rival["rhs"].split("*")[1] for rival in result["alternatives"]] == RIVALS[problem]


@pytest.mark.parametrize(("problem", "speed"), [("kawahara", 36 / 169), ("nws", 5 / 6**0.5)])
def test_one_travelling_wave_is_ambiguous_in_the_whole_library(command, problem, speed):
    result = result_of(command, f"problem={problem}", "library.exclude=[]")
    (term,) = result["equations"][0]["terms"]
    assert (term["term"], term["coefficient"]) == ("u_x", pytest.approx(-speed))
    assert result["verdict"] == "ambiguous"


def test_the_papers_settings_give_the_papers_stencil_error(command):
    result = result_of(command, "experiment=vaddireddy2020", "problem=kdv")
    assert result["truth"]["terms_match"]
    assert 0.01 < result["truth"]["max_relative_error"] < 0.04
