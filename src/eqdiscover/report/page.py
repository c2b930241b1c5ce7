"""`report.html`: one page that needs no script, font or network."""

from base64 import b64encode
from collections.abc import Mapping
from functools import partial

import jinja2

from eqdiscover.report import coefficients
from eqdiscover.report.record import Report
from eqdiscover.report.terminal import truth_sentence
from eqdiscover.report.typeset import mathml

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("eqdiscover.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def page(report: Report, pictures: Mapping[str, bytes]) -> str:
    images = {
        stem.replace("_", " ").capitalize(): b64encode(image).decode()
        for stem, image in pictures.items()
    }
    return _render("report.html", report, images=images)


def fragment(report: Report) -> str:
    """The equations, verdict and coefficients alone, for a notebook."""
    return _render("finding.html", report)


def _render(template: str, report: Report, **extras: object) -> str:
    return _TEMPLATES.get_template(template).render(
        report=report,
        result=report.result,
        tables=coefficients.tables(report.result),
        typeset=partial(mathml, variables=report.data.variables),
        truth_sentence=truth_sentence,
        **extras,
    )
