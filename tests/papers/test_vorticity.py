"""The vorticity solver: analytic decay, orders of convergence and conservation."""

import numpy as np
import pytest

from eqdiscover.papers.vorticity import Flow, energy_spectrum, nodes


def mesh(size):
    return np.meshgrid(nodes(size), nodes(size), indexing="ij")


def advanced(flow, w, duration, count):
    *_, last = flow.run(w, duration / count, count, "test")
    return last


def stirred(size):
    x, y = mesh(size)
    return np.sin(x) * np.cos(2 * y) + 0.7 * np.cos(2 * x + y) + 0.4 * np.sin(3 * y)


def test_taylor_green_vortex_decays_with_second_order_in_space():
    def error(size):
        x, y = mesh(size)
        start = 4 * np.cos(2 * x) * np.cos(2 * y)
        return np.abs(advanced(Flow(size, 10.0), start, 1.0, 100) - start * np.exp(-0.8)).max()

    assert error(64) < 5e-3
    assert np.log2(error(32) / error(64)) == pytest.approx(2, abs=0.05)


def test_jacobian_has_second_order_and_the_papers_sign():
    def error(size):
        x, y = mesh(size)
        exact = -2 * np.cos(x) * np.sin(2 * y + x)
        return np.abs(Flow(size, 1.0).jacobian(np.sin(x), np.cos(2 * y + x)) - exact).max()

    assert np.log2(error(32) / error(64)) == pytest.approx(2, abs=0.05)


def test_third_order_in_time_with_a_source():
    flow = Flow(16, 100.0, lambda time, w, psi: np.cos(3 * time) * psi)
    coarse, middle, fine = (advanced(flow, 3 * stirred(16), 1.0, n) for n in (20, 40, 80))
    order = np.log2(np.abs(coarse - middle).max() / np.abs(middle - fine).max())
    assert order == pytest.approx(3, abs=0.15)


def test_advection_conserves_circulation_energy_and_enstrophy_exactly():
    flow, w = Flow(33, np.inf), np.random.default_rng(0).normal(size=(33, 33))
    psi = flow.streamfunction(w)
    rate = flow.rate(0.0, w)
    for weight in (1, psi, w):
        assert abs(np.sum(weight * rate)) < 1e-13 * np.sum(np.abs(weight * rate))


def test_inviscid_run_keeps_energy_and_enstrophy():
    flow, start = Flow(32, np.inf), stirred(32)
    end = advanced(flow, start, 5.0, 500)
    assert np.std(end - start) > 0.3 * start.std()
    assert np.sum(end**2) == pytest.approx(np.sum(start**2), rel=1e-5)
    energies = [np.sum(w * flow.streamfunction(w)) for w in (start, end)]
    assert energies[1] == pytest.approx(energies[0], rel=1e-6)


def test_threads_do_not_change_the_result():
    one, two = (Flow(512, 100.0, threads=n).step(0.0, stirred(512), 1e-3) for n in (1, 2))
    np.testing.assert_allclose(two, one, atol=1e-13)


def test_spectrum_puts_a_modes_energy_in_its_shell():
    x, y = mesh(32)
    np.testing.assert_allclose(
        energy_spectrum(5 * np.sin(3 * x + 4 * y)), 0.25 * np.eye(15)[4], atol=1e-14
    )
