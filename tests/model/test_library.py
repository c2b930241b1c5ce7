import pytest

from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables
from eqdiscover.errors import UserError
from eqdiscover.model.library import LibraryOptions, build_question

LINE = Variables(("u",), ("t", "x"))


def names(target="u_t", data=LINE, **options):
    question = build_question(parse(target, data), data, LibraryOptions(**options))
    return {str(term) for term in question.terms}


def test_the_standard_library_has_17_terms_and_the_papers_28():
    derivatives = ["u_x", "u_xx", "u_xxx", "u_xxxx"]
    products = {factor + name for factor in ("", "u*", "u**2*") for name in derivatives}
    assert names() == {"1", "u", "u**2", "u**3", "u_x**2", *products}
    assert len(names(kind="products", max_derivative=5, max_degree=2)) == 28


def test_mixed_derivatives_stop_at_second_order():
    plane = names(data=Variables(("u",), ("t", "x", "y")))
    assert {name for name in plane if "x" in name and "y" in name} == {
        "u_xy",
        "u*u_xy",
        "u**2*u_xy",
    }


def test_exclusion_removes_the_term_and_no_product_of_it():
    assert names() - names(exclude=["u_x"]) == {"u_x"}


def test_a_second_order_target_brings_damping():
    assert names("u_tt") - names() == {"u_t", "u*u_t", "u**2*u_t", "u_t**2"}


def test_a_target_never_explains_itself():
    assert "u_xx" not in names("u_xx + u")


def test_only_and_extra_drop_numerical_factors():
    assert names(only=["2*u_xx", "-u", "3"]) == {"u_xx", "u", "1"}
    assert names(extra=["sin(u)"]) - names() == {"sin(u)"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "products", "max_derivative": 8, "max_degree": 12}, "limit is 1000"),
        ({"max_degree": 1000}, "max_degree"),
        ({"kind": "product"}, "products"),
        ({"variables": ["u*u_x"]}, "plain symbols"),
        ({"only": []}, "empty"),
        ({"only": ["u_t"]}, "its own library"),
    ],
)
def test_a_bad_library_is_refused_with_its_cause(options, cause):
    with pytest.raises(UserError, match=cause):
        names(**options)
