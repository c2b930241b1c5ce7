"""The joint problem of fields and coefficients, linearised about a state and solved by its rows.

Given the readings, a run's coefficients a are Gaussian with the mean m and the covariance Σ. The
equations ask that the averages r(a) of their residuals vanish, up to a process noise s. With the
Jacobian J at a, the residual that m would have is r = r(a) + J (m - a), and

    -2 log evidence = rᵀ C⁻¹ r + log det C - log det C₀,    C = J Σ Jᵀ + s²,

where C₀ is C with the prior in place of Σ. The best fields are m - Σ Jᵀ C⁻¹ r. So the readings are
factorised once, and each step only needs matrices as large as the number of test functions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.features.gp.builder import node_values
from eqdiscover.features.gp.smoothing import Smoothed
from eqdiscover.features.values import SymbolValues
from eqdiscover.fit.collocation.cells import sensitivities
from eqdiscover.fit.collocation.linear import Reduced
from eqdiscover.model.model import Column, Model, Sum

Fields = Sequence[Array]
"""Each field's coefficients in one run."""


@dataclass(frozen=True, eq=False)
class State:
    """A model with each run's fields. Averages of equation i may be off by `process_noise[i]`."""

    variables: Variables
    runs: Sequence[Smoothed]
    model: Model
    fields: Sequence[Fields]
    process_noise: Array

    @cached_property
    def values(self) -> list[SymbolValues]:
        pairs = zip(self.runs, self.fields, strict=True)
        return [node_values(run, self.variables, fields) for run, fields in pairs]

    @cached_property
    def residual(self) -> Sum:
        """Left sides less right sides."""
        targets = [(1.0, Column(*pair)) for pair in enumerate(self.model.targets)]
        return [*targets, *((-factor, column) for factor, column in self.model.summands)]

    def averages(self, run: int, sums: Sequence[Sum]) -> Array:
        """Of shape (equations × test functions, sums)."""
        tests = self.runs[run].tests
        table = np.zeros((len(sums), len(self.model.targets), tests.count))
        with np.errstate(all="ignore"):
            for rows, parts in zip(table, sums, strict=True):
                for factor, column in parts:
                    values = evaluate(column.expression, self.values[run])
                    rows[column.equation] += factor * tests.averages(values)
        return table.reshape(len(sums), table.shape[1] * tests.count).T

    def sizes(self, parts: Sum) -> Array:
        """The root mean square of each equation's averages of a sum."""
        shape = (len(self.model.targets), -1)
        rows = [self.averages(run, [parts]).reshape(shape) for run in range(len(self.runs))]
        return np.sqrt(np.mean(np.hstack(rows) ** 2, axis=1)).clip(1e-100)

    def slopes(self, run: int, equation: int) -> dict[str, Array]:
        """The derivative of a residual with respect to each field and derivative in it."""
        parts = [(f, c.expression) for f, c in self.residual if c.equation == equation]
        values = self.values[run]
        return sensitivities(parts, self.variables, lambda term: evaluate(term, values))


class Run:
    """One run's linearised equations. `spreads` holds J times the root of Σ, for each field."""

    def __init__(self, state: State, index: int) -> None:
        run, variables = state.runs[index], state.variables
        slopes = [state.slopes(index, e) for e in range(len(state.model.targets))]
        self.posteriors, self.count = run.fields, run.tests.count
        self.residual = state.averages(index, [state.residual])[:, 0]
        self.spreads: list[Array] = []
        self._covariances = np.zeros((2, len(self.residual), len(self.residual)))
        for name, posterior, field, missing in zip(
            variables.fields, run.fields, state.fields[index], run.missing, strict=True
        ):
            jacobian = np.zeros((len(self.residual), len(field)))
            for rows, own in zip(np.split(jacobian, len(slopes)), slopes, strict=True):
                used = {variables.derivative(symbol): slope for symbol, slope in own.items()}
                scale = posterior.readings.scale
                if factors := {
                    d.orders: scale * g for d, g in used.items() if d and d.field == name
                }:
                    rows[:] = run.tests.linear_rows(factors)
            self.residual += jacobian @ (posterior.mean - field)
            before = jacobian * np.sqrt(posterior.prior)
            after = linalg.blas.dtrmm(1.0, posterior.root, jacobian.T, trans_a=True).T
            self.spreads.append(after)
            # No row is held more tightly than the modes that are left out would break it.
            looseness = missing * np.einsum("ij,ij->i", jacobian, jacobian)
            for covariance, root in zip(self._covariances, (after, before), strict=True):
                covariance += root @ root.T
                np.einsum("ii->i", covariance)[:] += looseness

    def factors(self, process_noise: Array) -> list[Array]:
        """The lower Cholesky factors of C and C₀."""
        factors = []
        for covariance in self._covariances.copy():
            diagonal = np.einsum("ii->i", covariance)
            diagonal += 1e-12 * diagonal + np.repeat(process_noise**2, self.count)
            factors.append(
                linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
            )
        return factors


class Linearised:
    """All runs, linearised about one state."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.runs = [Run(state, index) for index in range(len(state.runs))]
        slopes = state.model.jacobian()
        self.columns = [
            np.column_stack([-state.averages(index, slopes), run.residual])
            for index, run in enumerate(self.runs)
        ]


class Solution:
    """The best coefficients and fields of a linearised problem, for some process noise."""

    def __init__(self, linear: Linearised, process_noise: Array) -> None:
        self.linear, self.process_noise = linear, process_noise
        self.factors, priors = zip(
            *(run.factors(process_noise) for run in linear.runs), strict=True
        )
        whitened = np.vstack(list(map(whiten, self.factors, linear.columns)))
        self.reduced = Reduced(whitened.T @ whitened, ())
        self.energy = float(np.square(whitened @ np.append(self.reduced.change, 1)).sum())
        ratios = (a.diagonal() / b.diagonal() for a, b in zip(self.factors, priors, strict=True))
        self.deviance = self.energy + 2 * float(sum(np.log(ratio).sum() for ratio in ratios))

    @cached_property
    def state(self) -> State:
        old, fields = self.linear.state, []
        for index, run in enumerate(self.linear.runs):
            shifts = self.remedy(index, self.residuals[index])
            fields.append([p.mean + shift for p, shift in zip(run.posteriors, shifts, strict=True)])
        model = old.model.at(old.model.values + self.reduced.change)
        return State(old.variables, old.runs, model, fields, self.process_noise)

    @property
    def forcing(self) -> Array:
        """Each equation's energy that is due to its process noise."""
        pairs = zip(self.factors, self.residuals, strict=True)
        pulls = [_solve(*pair).reshape(len(self.process_noise), -1) for pair in pairs]
        return self.process_noise**2 * np.square(np.hstack(pulls)).sum(axis=1)

    def remedy(self, index: int, residuals: Array) -> list[Array]:
        """The shifts of a run's fields that best cancel these residuals."""
        run, pull = self.linear.runs[index], _solve(self.factors[index], residuals)
        return [
            -p.root @ (spread.T @ pull)
            for p, spread in zip(run.posteriors, run.spreads, strict=True)
        ]

    @cached_property
    def residuals(self) -> list[Array]:
        return [columns @ np.append(self.reduced.change, 1) for columns in self.linear.columns]


def whiten(factor: Array, columns: Array) -> Array:
    return linalg.solve_triangular(factor, columns, lower=True, check_finite=False)


def _solve(factor: Array, columns: Array) -> Array:
    return linalg.cho_solve((factor, True), columns, check_finite=False)
