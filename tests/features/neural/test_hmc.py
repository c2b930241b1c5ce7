import numpy as np
import pytest

torch = pytest.importorskip("torch")

from eqdiscover.features.neural.diagnostics import effective_size, r_hat  # noqa: E402
from eqdiscover.features.neural.hmc import Sampler, leapfrog  # noqa: E402
from eqdiscover.features.neural.network import Architecture  # noqa: E402
from eqdiscover.features.neural.posterior import (  # noqa: E402
    NOISE_FLOOR,
    Posterior,
    descend,
)

CHAINS = 16


class Gaussian:
    """Zero mean, and the given standard deviations along randomly turned axes."""

    def __init__(self, scales):
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((len(scales),) * 2))[0]
        self.whitening = torch.as_tensor(turn / scales)
        self.precision = self.whitening @ self.whitening.T

    def energy(self, position):
        return (position @ self.whitening).square().sum(1) / 2

    def gradient(self, position):
        return position @ self.precision

    def curvature(self, position, directions):
        return directions @ self.precision

    def resample(self, position, rng):
        pass


def run(sampler, target, start, watch=lambda moved: moved.position):
    moves = sampler.run(target, start, np.random.default_rng(1), lambda: None)
    return torch.stack([watch(moved) for moved in moves], dim=1).numpy()


def assert_standard_normal(draws):
    """Every first and second moment, within four of its Monte Carlo errors."""
    rows, columns = np.triu_indices(draws.shape[2])
    products = draws[..., rows] * draws[..., columns] - (rows == columns)
    for moments in (draws, products):
        sizes = effective_size(moments)
        assert sizes.min() > 200
        assert (np.abs(moments.mean((0, 1))) < 4 * moments.std((0, 1)) / np.sqrt(sizes)).all()
    assert r_hat(draws).max() < 1.05


def linear_model(count, noise):
    rng = np.random.default_rng(2)
    points = rng.standard_normal((2, count))
    points[1] = 0.9 * points[0] + 0.3 * points[1]
    values = 0.5 * points[0] - points[1] + 0.2 + noise * rng.standard_normal(count)
    return torch.tensor(points, dtype=torch.float32), torch.tensor(values, dtype=torch.float32)


def test_the_posterior_of_a_linear_model_is_the_analytic_one():
    points, values = linear_model(12, 0.5)  # few enough readings for the prior to matter
    target = Posterior(Architecture(2, 1, 0), points, values, CHAINS, noise=0.5)
    draws = run(Sampler(warmup=100, draws=300, leapfrog=8), target, torch.zeros(CHAINS, 3))
    design = np.vstack([points, np.ones(12)]).T * target.scales.numpy()
    precision = np.eye(3) + design.T @ design / 0.5**2
    mean = np.linalg.solve(precision, design.T @ values.numpy() / 0.5**2)
    assert_standard_normal((draws - mean) @ np.linalg.cholesky(precision))


def test_a_gaussian_whose_scales_span_four_decades_is_sampled():
    target = Gaussian(np.logspace(-4, 0, 6))
    sampler = Sampler(warmup=60, draws=300, leapfrog=3, stiffness=1.0)
    draws = run(sampler, target, torch.zeros(CHAINS, 6, dtype=torch.float64))
    assert_standard_normal(draws @ target.whitening.numpy())


def test_the_metropolis_step_corrects_a_coarse_integrator():
    # With no mass matrix and one step, the integrator alone would inflate the variance.
    target = Gaussian(np.ones(2))
    sampler = Sampler(warmup=120, draws=800, leapfrog=1)
    assert_standard_normal(run(sampler, target, torch.zeros(CHAINS, 2, dtype=torch.float64)))


def test_the_noise_level_has_its_analytic_posterior():
    points, values = linear_model(30, 0.1)
    target = Posterior(Architecture(2, 1, 0), points, values, CHAINS)
    sampler = Sampler(warmup=100, draws=200, leapfrog=8)
    levels = run(sampler, target, torch.zeros(CHAINS, 3), lambda _: target.precision.rsqrt())
    design = np.vstack([points, np.ones(30)]).T * target.scales.numpy()
    spectrum, basis = np.linalg.eigh(design @ design.T)
    grid = np.geomspace(0.03, 0.5, 500)
    variances = spectrum + grid[:, None] ** 2
    evidence = np.exp(-(np.log(variances) + (values.numpy() @ basis) ** 2 / variances).sum(1) / 2)
    error = levels.std() / np.sqrt(effective_size(levels)[0])
    assert levels.mean() == pytest.approx(np.average(grid, weights=evidence), abs=4 * error)


def test_the_noise_level_of_clean_data_stops_at_the_floor():
    target = Posterior(Architecture(2, 1, 0), *linear_model(30, 0.0), chains=4)
    sampler = Sampler(warmup=150, draws=20, leapfrog=20)
    levels = run(sampler, target, torch.zeros(4, 3), lambda _: target.precision.rsqrt())
    assert 0.999 * NOISE_FLOOR <= levels.min() <= levels.max() < 2 * NOISE_FLOOR


def test_a_trajectory_retraces_itself():
    target, rng = Gaussian(np.logspace(-3, 0, 5)), np.random.default_rng(0)
    start, momentum = torch.as_tensor(rng.standard_normal((2, 3, 5)))
    metric = Sampler(warmup=1, draws=1, leapfrog=1, stiffness=1.0).fit_metric(target, start, rng)
    step = torch.full((3, 1), 0.3, dtype=torch.float64)
    end, last = leapfrog(target, metric, start, momentum, step, 9)
    assert not torch.allclose(end, start)
    torch.testing.assert_close(leapfrog(target, metric, end, -last, step, 9)[0], start)


def test_sampling_leaves_every_tensor_on_its_device():
    # The meta device holds no values, and refuses to mix with the CPU as a GPU does.
    points, values = (tensor.to("meta") for tensor in linear_model(12, 0.1))
    target = Posterior(Architecture(2, 3, 2), points, values, chains=2)
    start = descend(target, target.scales.repeat(2, 1), 2, lambda: None)
    sampler = Sampler(warmup=1, draws=1, leapfrog=1, rank=2)
    (moved,) = sampler.run(target, start, np.random.default_rng(0), lambda: None)
    assert all(tensor.is_meta for tensor in (*moved, target.precision))


def test_divergent_trajectories_are_counted_and_refused():
    class Cliff(Gaussian):
        def energy(self, position):
            return torch.where(position[:, 0] > 0.5, torch.nan, super().energy(position))

    sampler, start = Sampler(warmup=60, draws=50, leapfrog=5), torch.zeros(4, 1).double()
    assert run(sampler, Cliff(np.ones(1)), start).max() <= 0.5
    assert run(sampler, Cliff(np.ones(1)), start, lambda moved: moved.diverged).any()
