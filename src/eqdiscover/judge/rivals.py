"""Rivals: equations that fit as well as the chosen one, lack a term of it and need their own."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables, calls, symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.fit.base import FitT
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, merged, with_slopes
from eqdiscover.judge.search import Search, Trial, for_equation, replaced, started
from eqdiscover.model.model import Model

MOST_RIVALS = 5
NOMINEES_PER_SIZE = 16
TRIAL_POINTS = 500

Sampler = Callable[[Sequence[str], int, np.random.Generator], Mapping[str, Array]]


def find_rivals(
    search: Search[FitT], screen: Screen, equation: int, sample: Sampler
) -> tuple[tuple[Equation, ...], bool]:
    """The simplest rivals of one of the leader's equations, and whether a nominee went untried.

    `sample` gives values of symbols.
    """
    chosen, estimator, space = search.leader, search.estimator, search.space
    own = chosen.model.columns_of(equation)
    known, untried = dict(search.fits), False
    nominees = _nominees(search, for_equation(screen, chosen.model, equation), equation)
    for columns in sorted(dict.fromkeys(nominees), key=space.cost)[: estimator.trials]:
        whole = replaced(chosen.model, [Trial(equation, columns)])
        model = started(estimator, screen, chosen, whole)
        if model in known:
            continue
        if not estimator.affordable:
            untried = True
        elif fit := estimator.fit(model, chosen):
            known[model] = fit
    twins = estimator.twins(chosen)
    tied = {
        fit.model: fit
        for fit in known.values()
        if _eligible(search, fit.model, equation)
        and chosen.gain(fit) <= _tie(search, fit.model, equation)
    }
    rivals: dict[frozenset, Equation] = {}
    ours, totals = chosen.model.equations()[equation], space.questions[equation].totals
    for model in sorted([*twins, *tied], key=search.selection.cost):
        columns = model.columns_of(equation)
        terms = frozenset(column.term for column in columns)
        if len(rivals) < MOST_RIVALS and not any(lean <= terms for lean in rivals):
            rival = model.equations()[equation]
            plain = all(map(space.in_library, own + columns)) and not totals
            if _owed_to_zero(ours.terms, rival.terms, space.variables, sample):
                continue
            if not (plain or differ(_given(ours, totals), _given(rival, totals), sample)):
                continue
            if model in twins or (
                estimator.gain_on_all_readings(chosen, tied[model]) <= _tie(search, model, equation)
            ):
                rivals[terms] = rival
    return tuple(rivals.values()), untried


def _eligible(search: Search[FitT], model: Model, equation: int) -> bool:
    space, own = search.space, search.leader.model.columns_of(equation)
    columns = model.columns_of(equation)
    if {column.term for column in own} <= {column.term for column in columns}:
        return False
    short = len(columns) <= min(len(own) + policy.RIVAL_EXTRA_TERMS, space.most_terms(equation))
    if all(map(space.in_library, own + columns)):
        return short
    cheap = space.cost(columns) <= space.cost(own) + policy.RIVAL_MARGIN / space.price
    # A term from outside the library is less likely, and must not escape a library term's rivals.
    return cheap or (short and all(map(space.in_library, columns)))


def _tie(search: Search[FitT], model: Model, equation: int) -> float:
    """The most that a rival may lose, less what further terms in any equation have bought.

    Terms from outside the library can mimic anything, so their prior odds count as well.
    """
    space, chosen, tie = search.space, search.leader, search.selection.tie
    own, columns = chosen.model.columns_of(equation), model.columns_of(equation)
    elsewhere = max(len(model.columns) - len(columns) - len(chosen.model.columns) + len(own), 0)
    if all(map(space.in_library, own + columns)):
        return tie(chosen, extra_terms=len(columns) - len(own) + elsewhere)
    return tie(chosen, elsewhere, extra_cost=space.cost(columns) - space.cost(own))


def _nominees(search: Search[FitT], screen: Screen, equation: int) -> Iterator[Columns]:
    """For each chosen term, the sets without it that the screen forecasts to be rivals."""
    chosen, space = search.leader, search.space
    own = chosen.model.columns_of(equation)
    offered = [c for c in merged(space.library, space.pool, own) if c.equation == equation]
    # A forecast is only linear, and a rival may amplify the noise more than the leader does.
    doubt = space.price + policy.RESOLUTION**2 * screen.total * search.estimator.exact
    limit = screen.misfit(with_slopes(own)) + search.selection.tie(chosen) + doubt
    for lacking in own:
        subsets = screen.subsets([column for column in offered if column != lacking])
        if subsets.least > limit:
            continue
        start = tuple(column for column in own if column != lacking)
        found: list[Columns] = []
        for best in subsets.best([start], len(own) + policy.RIVAL_EXTRA_TERMS, NOMINEES_PER_SIZE):
            hopeful = [columns for columns, misfit in best.items() if misfit <= limit]
            found += [c for c in hopeful if not any(set(lean) < set(c) for lean in found)]
        for columns in found:
            if _eligible(search, space.model(columns, np.zeros(len(columns)).tolist()), equation):
                yield columns


def _owed_to_zero(
    ours: Sequence[sympy.Expr], theirs: Sequence[sympy.Expr], variables: Variables, sample: Sampler
) -> bool:
    """Whether a rival is only our terms and more, once a far zero such as Kelvin's is moved.

    Our own terms must survive that move, as in a well-formed polynomial (Nelder, 1998).
    """
    terms = [*ours, *theirs]
    if calls(terms) or not all(term.is_polynomial() for term in terms):
        return False
    # A flow's terms also hold symbols for whole vectors, which have no values.
    names = [n for n in symbol_names(terms) if n in variables.axes or variables.derivative(n)]
    seen = sample(names, TRIAL_POINTS, np.random.default_rng(0)) if names else {}
    far = [symbol(n) for n, v in seen.items() if len(v) and np.abs(v).min() > np.ptp(v)]

    def moved(own: Sequence[sympy.Expr]) -> set[sympy.Expr]:
        total = sympy.Add(*own).xreplace({s: s + 1 for s in far})
        return set(sympy.expand(total).as_coefficients_dict())

    return bool(far) and moved(ours) == set(ours) <= moved(theirs)


def _given(equation: Equation, totals: Sequence[tuple[sympy.Expr, float]]) -> sympy.Expr:
    """The right side with one field of each conserved total written by the others."""
    side = equation.rhs
    for total, value in totals:
        others = (other.free_symbols for other, _ in totals if other != total)
        field = min(total.free_symbols.difference(*others) or total.free_symbols, key=str)
        side = side.xreplace({field: field + (value - total) / total.coeff(field)})
    return side


def differ(first: sympy.Expr, second: sympy.Expr, sample: Sampler) -> bool:
    """Whether two right sides are more than spellings of one, at random points around the data."""
    if calls([first, second]):
        return True
    rng = np.random.default_rng(0)
    seen = sample(symbol_names([first, second]), TRIAL_POINTS, rng)
    points = {
        name: values.min()
        + np.ptp(values) * rng.uniform(-policy.BEYOND, 1 + policy.BEYOND, TRIAL_POINTS)
        for name, values in seen.items()
    }
    one, other = np.broadcast_arrays(evaluate(first, points), evaluate(second, points))
    defined = np.isfinite(one) & np.isfinite(other)
    gap, size = np.abs(one[defined] - other[defined]), np.abs(one[defined])
    return not defined.any() or np.quantile(gap, 0.95) > policy.DISTINCT * np.quantile(size, 0.95)
