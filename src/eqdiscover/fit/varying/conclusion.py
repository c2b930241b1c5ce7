"""From a fit's spline coefficients to an equation, with its functions as curves and formulas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation, additive_terms, text
from eqdiscover.algebra.symbols import function, symbol
from eqdiscover.arrays import Array
from eqdiscover.features.weak.modulated import Varying
from eqdiscover.fit.varying.formulas import Formula, Formulas
from eqdiscover.fit.varying.smoothing import Likelihood, Posterior, Prior, averaged
from eqdiscover.fit.varying.solution import Solution
from eqdiscover.fit.varying.space import summands
from eqdiscover.model.model import Model, Parameter, Part, slot
from eqdiscover.result import Curve

CURVE_POINTS = 201


@dataclass(frozen=True)
class Conclusion:
    model: Model
    covariance: Array
    curves: dict[str, Curve]
    notes: tuple[str, ...]


def conclude(
    solution: Solution, model: Model, written: Sequence[str], names: Iterator[str], price: float
) -> Conclusion:
    """The solution's terms are the slopes of the model's written constants, the functions that
    were `written`, and its columns. Functions that were found take the next of `names`."""
    final = _Final(solution, price)
    count = len(model.parameters) - len(model.columns)
    varying = {i: term for i, term in enumerate(solution.terms) if isinstance(term, Varying)}
    # A formula makes the other functions better known, so all but the last get a second turn.
    for index in [*varying, *list(varying)[:-1]]:
        final.try_formula(index, varying[index], substitute=index >= count + len(written))
    posterior = Posterior(final.likelihood, final.priors)
    # A systematic error need not average out, so it counts as if half of it lay along each term.
    widening = 1 + (solution.error + solution.excess) / 2 / solution.variance
    covariance, mean = widening * posterior.covariance, posterior.mean.tolist()
    unknowns, parameters = list(range(count)), list(model.at(_first(model, mean, count)).parameters)
    parameters, parts = parameters[:count], list(model.parts[: len(model.written)])
    curves: dict[str, Curve] = {}
    notes = []
    for index, term in list(enumerate(solution.terms))[count:]:
        own = slice(posterior.starts[index], posterior.starts[index + 1])
        if not isinstance(term, Varying):
            parts.append(Part(0, term, (), len(parameters)))
            parameters.append(Parameter("", mean[own.start]))
            unknowns.append(own.start)
            continue
        given = index < count + len(written)
        name, formula = written[index - count] if given else next(names), final.formulas.get(index)
        if formula and not given:
            parts += _parts(formula, term, len(parameters))
            labels = [""] * len(formula.shapes) + ["k1"] * len(formula.constants)
            parameters += map(Parameter, labels, formula.values.tolist())
            unknowns += range(own.start, own.stop)
            curves |= final.formula_curves(name, index, term, formula, covariance[own, own])
        else:
            parts += [Part(0, summand) for summand in summands(name, term) if not given]
            curves |= final.curves(name, index, term, widening)
        notes += _notes(name, term, formula, given, curves[name])
    parts.sort(key=lambda part: part.coefficient is not None)
    model = replace(model, parts=tuple(parts), parameters=tuple(parameters))
    return Conclusion(model, covariance[np.ix_(unknowns, unknowns)], curves, tuple(notes))


def _first(model: Model, values: Sequence[float], count: int) -> Array:
    return np.concatenate([values[:count], model.values[count:]])


class _Final:
    """The solution's priors, in which formulas replace splines one after another."""

    def __init__(self, solution: Solution, price: float) -> None:
        self._solution, self._price = solution, price
        self.likelihood: Likelihood = solution.likelihood
        self.priors = list(solution.priors)
        self.formulas: dict[int, Formula] = {}
        self._searches: dict[int, Formulas] = {}

    def try_formula(self, index: int, term: Varying, *, substitute: bool) -> None:
        solution = self._solution
        prior = solution.priors[index]
        if not prior.free.size:
            return
        own = self._marginal(index)
        splines = solution.blocks.averages.splines(term.argument)
        search = self._searches[index] = Formulas(term.argument, splines, own, self._price)
        if known := self.formulas.get(index):
            formula: Formula | None = search.refitted(known)
        else:
            allowance = policy.ERROR_MARGIN * solution.unresolved
            of_field = term.argument in solution.blocks.averages.variables.fields
            formula = search.best(Posterior(own, [prior]), allowance, of_field=of_field)
        if formula:
            self.formulas[index] = formula
            if substitute:
                self.priors[index] = Prior.flat(search.basis(formula))

    def _marginal(self, index: int) -> Likelihood:
        absent = Prior.flat(self.priors[index].free[:, :0])
        others = [*self.priors[:index], absent, *self.priors[index + 1 :]]
        return self.likelihood.marginal(self._solution.slices[index], others)

    def curves(self, name: str, index: int, term: Varying, widening: float) -> dict[str, Curve]:
        splines = self._solution.blocks.averages.splines(term.argument)
        mean, covariance = averaged(self._marginal(index), self.priors[index].free, splines.priors)
        at, curves = np.linspace(*splines.span, CURVE_POINTS), {}
        for order, label in enumerate(_labels(name, term)):
            basis = splines(at, order)
            stds = _stds(basis, widening * covariance)
            curves[label] = Curve(term.argument, at, basis @ mean, stds)
        known = _known(curves[name])
        return {
            label: Curve(term.argument, at[known], curve.values[known], curve.std[known])
            for label, curve in curves.items()
        }

    def formula_curves(
        self, name: str, index: int, term: Varying, formula: Formula, covariance: Array
    ) -> dict[str, Curve]:
        span, curves = self._solution.blocks.averages.splines(term.argument).span, {}
        for order, label in enumerate(_labels(name, term)):
            at = np.linspace(*span, CURVE_POINTS)
            shapes = tuple(shape.diff(symbol(term.argument), order) for shape in formula.shapes)
            with np.errstate(all="ignore"):
                slopes = self._searches[index].slopes(shapes, formula.values, at)
            defined = np.isfinite(slopes).all(axis=1)
            at, slopes = at[defined], slopes[defined]
            values = slopes[:, : len(shapes)] @ formula.values[: len(shapes)]
            curves[label] = Curve(term.argument, at, values, _stds(slopes, covariance))
        return curves


def _known(curve: Curve) -> slice:
    """The curve without ends that are mere extrapolation, which could wreck a simulation.

    Test functions vanish at the edges. There the band grows wider than the function varies.
    """
    sure = curve.std <= np.median(curve.std)
    spread = max(np.ptp(curve.values[sure]) / 4, 2 * np.median(curve.std))
    kept = np.flatnonzero(curve.std <= spread)
    return slice(kept[0], kept[-1] + 1) if len(kept) else slice(None)


def _labels(name: str, term: Varying) -> list[str]:
    """Of the function, and of its derivative if the term holds that too."""
    return [name] if term.flux == 0 else [name, f"{name}_{term.argument}"]


def _stds(slopes: Array, covariance: Array) -> Array:
    return np.sqrt(np.abs(np.einsum("ij,ij->i", slopes @ covariance, slopes)))


def _parts(formula: Formula, term: Varying, first: int) -> Iterator[Part]:
    """The formula's parameters are numbered from `first`."""
    count = len(formula.shapes)
    slots = tuple(range(first + count, first + len(formula.values)))
    for index, shape in enumerate(formula.shapes):
        own = slots if shape.has(*map(slot, range(len(slots)))) else ()
        for summand in term.times(shape, shape.diff(symbol(term.argument))):
            yield Part(0, summand, own, first + index)


def _notes(
    name: str, term: Varying, formula: Formula | None, given: bool, curve: Curve
) -> list[str]:
    call = function(name)(symbol(term.argument))
    whole, notes = text(sympy.Add(*summands(name, term)), 4), []
    if given or not formula:
        low, high = curve.values.min(), curve.values.max()
        notes.append(f"{call} is a fitted function, with values from {low:.3g} to {high:.3g}.")
    if formula:
        terms = additive_terms(formula.expression)
        spelt = Equation(call, tuple(terms), tuple(terms.values())).rhs_text(4)
        where = "fits as well as its curve" if given else f"stands in the equation for {whole}"
        notes.append(f"The formula {call} = {spelt} {where}.")
    if term.flux != 0 and not given:
        notes.append(f"{whole} is in conservative form: it is the divergence of a flux.")
    return notes
