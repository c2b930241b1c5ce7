import json

import pytest

from eqdiscover.noise.model import ErrorModel, FieldErrors


def test_independent_parts_add_in_quadrature():
    errors = FieldErrors(white=0.3, proportional=0.04, magnitude=10, process=7)
    assert ErrorModel({"u": errors}).levels == {"u": pytest.approx(0.5)}


def test_the_summary_is_json_and_names_only_the_parts_that_are_present():
    errors = FieldErrors(white=0.1, correlated=0.2, correlation_lengths={"t": 3.0}, process=0.5)
    summary = json.loads(json.dumps(ErrorModel({"u": errors}).summary()))
    assert summary["fields"]["u"]["correlation_lengths"] == {"t": 3.0}
    assert "gain" not in summary["fields"]["u"]
    assert summary["message"] == (
        "u has white noise of 0.1; noise of 0.2 that is correlated over 3 in t; "
        "and process noise of 0.5 per square root of time."
    )
