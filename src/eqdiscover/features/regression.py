"""A regression with its rows compressed away, so that any subset of terms is cheap to fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.errors import UserError

FOLDS = 5
KEPT_ROWS = 4000
BLOCK_ROWS = 4000

RowErrors = Literal["whitened", "propagated", "unknown"]
"""How the noise in the rows is known.

whitened:   the weights make the guess's residual white with unit variance, if there is a guess.
propagated: `Rows.noise` and `Rows.error` tell how large it is, but rows are not independent.
unknown:    rows are independent readings, and only the residual shows their noise.
"""


@dataclass(frozen=True)
class Rows:
    """A block of weighted rows, of shape (rows, terms + 1), with the target last.

    `noise` and `error` have the shape (draws, rows, terms + 1). A draw of `noise` is a change that
    independent measurement noise could make in the values. A draw of `error` is a smooth or
    systematic one: another discretisation, or a posterior sample less the mean. Either may cover
    only a sample of the rows. `places` holds each row's coordinates, or a table's variables.
    """

    values: Array
    places: dict[str, Array]
    noise: Array | None = None
    error: Array | None = None


@dataclass(frozen=True, eq=False)
class Regression:
    """The columns of `terms` and of the target, last, as small triangular factors.

    For a vector v of coefficients that ends in -1, `|factor @ v|**2` is the sum of squared
    residuals, and `v @ noise @ v` and `v @ error @ v` are the parts of it that noise and numerical
    error should explain. `folds` holds the same factor for disjoint parts of the rows. `kept` is a
    sample of the rows themselves. A term that is not finite in every row has a column of zeros.
    """

    target: sympy.Expr
    terms: tuple[sympy.Expr, ...]
    factor: Array
    folds: tuple[Array, ...]
    noise: Array
    error: Array
    count: int
    kept: Rows
    row_errors: RowErrors

    @property
    def norms(self) -> Array:
        """The norm of each column, or 1 for a column of zeros."""
        norms = np.linalg.norm(self.factor, axis=0)
        return np.where(norms > 0, norms, 1.0)

    def subset(self, indices: Sequence[int]) -> "Regression":
        """The regression on some of the terms."""
        chosen = [*indices, -1]
        return replace(
            self,
            terms=tuple(self.terms[index] for index in indices),
            factor=triangular(self.factor[:, chosen]),
            folds=tuple(triangular(fold[:, chosen]) for fold in self.folds),
            noise=self.noise[np.ix_(chosen, chosen)],
            error=self.error[np.ix_(chosen, chosen)],
            kept=_picked(self.kept, slice(None), chosen),
        )

    def split(self, fold: int) -> tuple[Array, Array]:
        """Factors of the training rows and of one held-out fold."""
        others = self.folds[:fold] + self.folds[fold + 1 :]
        return triangular(np.vstack(others)), self.folds[fold]


def triangular(rows: Array) -> Array:
    """The square R of a QR factorisation, padded with zeros if there are too few rows."""
    factor = np.zeros((rows.shape[1],) * 2)
    factor[: len(rows)] = np.linalg.qr(rows, mode="r") if len(rows) else 0
    return factor


def compress(
    target: sympy.Expr, terms: tuple[sympy.Expr, ...], blocks: Iterable[Rows], model: RowErrors
) -> Regression:
    """Fold blocks of rows into a regression, holding only one block in memory at a time."""
    width = len(terms) + 1
    folds: list[Array] = [np.zeros((width, width))] * FOLDS
    noise, error = np.zeros((width, width)), np.zeros((width, width))
    usable = np.ones(width, dtype=bool)
    kept: list[Rows] = []
    count, stride = 0, 1
    for block in blocks:
        size = len(block.values)
        usable &= _finite_columns(block)
        values = block.values if usable.all() else np.where(usable, block.values, 0.0)
        for fold, part in enumerate(np.array_split(values, FOLDS)):
            folds[fold] = triangular(np.vstack([folds[fold], part]))
        with np.errstate(all="ignore"):  # a term whose variance overflows is dropped below
            noise += _gram(block.noise, size, usable)
            error += _gram(block.error, size, usable)
        complete = block.noise is not None and block.noise.shape[1] == size
        rows = Rows(values, block.places, block.noise if complete else None)
        kept.append(_picked(rows, slice(None, None, stride)))
        count += size
        while count > stride * KEPT_ROWS:
            kept, stride = [_picked(rows, slice(None, None, 2)) for rows in kept], 2 * stride
    usable &= np.isfinite(noise.diagonal()) & np.isfinite(error.diagonal())
    if not usable[-1]:
        raise UserError(f"the target {target} is not finite everywhere in the data. Change it.")
    if count < FOLDS:
        raise UserError(f"only {count} usable rows remain. Give more points or fewer gaps.")
    folds = [triangular(fold * usable) for fold in folds]
    noise, error = np.where(np.outer(usable, usable), [noise, error], 0.0)
    factor = triangular(np.vstack(folds))
    sample = _joined(kept, usable)
    return Regression(target, terms, factor, tuple(folds), noise, error, count, sample, model)


def _finite_columns(block: Rows) -> Array:
    with np.errstate(all="ignore"):
        return np.isfinite(np.einsum("ij,ij->j", block.values, block.values))


def _gram(draws: Array | None, size: int, usable: Array) -> Array | float:
    if draws is None or not draws.size:
        return 0.0
    flat = draws.reshape(-1, draws.shape[-1])
    gram = flat.T @ flat
    if not np.isfinite(gram).all():
        flat = np.where(usable & (np.abs(flat) < 1e140), flat, 0.0)
        gram = flat.T @ flat
    return gram * size / len(flat)


def _picked(rows: Rows, which: slice, columns: slice | list[int] = slice(None)) -> Rows:
    places = {name: values[which].copy() for name, values in rows.places.items()}
    noise = None if rows.noise is None else rows.noise[:, which, columns].copy()
    return Rows(rows.values[which, columns].copy(), places, noise)


def _joined(parts: Sequence[Rows], usable: Array) -> Rows:
    places = {name: np.concatenate([p.places[name] for p in parts]) for name in parts[0].places}
    draws = [part.noise for part in parts if part.noise is not None]
    noise = np.concatenate(draws, axis=1) if len(draws) == len(parts) else None
    if noise is not None:
        noise = np.where(usable & np.isfinite(noise), noise, 0.0)
    return Rows(np.vstack([part.values for part in parts]) * usable, places, noise)
