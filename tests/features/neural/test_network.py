import numpy as np
import pytest

torch = pytest.importorskip("torch")

from eqdiscover.features.neural import taylor  # noqa: E402
from eqdiscover.features.neural.network import Architecture, Passes  # noqa: E402
from eqdiscover.features.neural.posterior import Posterior  # noqa: E402

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def normal(*shape, seed=0, device="cpu"):
    return torch.as_tensor(np.random.default_rng(seed).standard_normal(shape), device=device)


def reference(architecture, weights, points):
    """The network written the usual way, for autograd."""
    *hidden, (matrix, bias) = architecture.layers(weights)
    for hidden_matrix, hidden_bias in hidden:
        points = torch.tanh(hidden_matrix @ points + hidden_bias)
    return (matrix @ points + bias)[:, 0]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(2, 5, 3), (1, 1, 1), (3, 4, 0)])
def test_passes_agree_with_autograd(shape, device):
    architecture = Architecture(*shape)
    weights = normal(3, architecture.size, device=device)
    change = normal(3, architecture.size, seed=1, device=device)
    points, slopes = normal(shape[0], 11, seed=2, device=device), normal(3, 11, device=device)
    passes = Passes(architecture, weights, points)

    def network(weights):
        return reference(architecture, weights, points)

    values, gradient = torch.autograd.functional.vjp(network, weights, slopes)
    _, response = torch.autograd.functional.jvp(network, weights, change)
    torch.testing.assert_close(passes.forward(), values)
    torch.testing.assert_close(passes.backward(slopes), gradient)
    torch.testing.assert_close(passes.response(change), response)


def test_the_posterior_gradient_is_that_of_its_energy():
    architecture = Architecture(2, 4, 2)
    posterior = Posterior(architecture, normal(2, 9), normal(9, seed=1), chains=2, noise=0.3)
    position, change = normal(2, architecture.size, seed=2), normal(2, architecture.size, seed=3)
    difference = posterior.energy(position + 1e-6 * change) - posterior.energy(
        position - 1e-6 * change
    )
    torch.testing.assert_close(difference / 2e-6, (posterior.gradient(position) * change).sum(1))


@pytest.mark.parametrize("width", [3, 8, 11])
@pytest.mark.parametrize(
    "wanted",
    [
        [(0, 0), (1, 0), (0, 1), (0, 2), (0, 3), (0, 4)],
        [(0, 6), (2, 0), (1, 2)],
        [(1, 1, 1), (0, 2, 2)],
        [(3,)],
    ],
)
def test_taylor_mode_agrees_with_nested_autograd(wanted, width):
    architecture = Architecture(len(wanted[0]), width, 3)
    weights = 1.5 / np.sqrt(width) * normal(2, architecture.size)
    points = normal(architecture.inputs, taylor.BLOCK + 7, seed=1)
    found = taylor.derivatives(architecture.units, weights.numpy(), points.numpy(), wanted)
    copies = points.repeat(2, 1, 1).requires_grad_()
    for orders, values in zip(wanted, found, strict=True):
        expected = reference(architecture, weights, copies)
        for axis in np.repeat(range(len(orders)), orders):
            expected = torch.autograd.grad(expected.sum(), copies, create_graph=True)[0][:, axis]
        expected = expected.detach().numpy()
        np.testing.assert_allclose(values, expected, atol=1e-4 * np.abs(expected).max())


def test_one_unit_is_tanh_to_single_precision_everywhere():
    x = np.append(np.linspace(-12, 12, 2001), [-1e30, 1e30]).astype(np.float32)
    values = taylor.derivatives([1, 1, 1], np.array([[1.0, 0, 1, 0]]), x[None], [(0,)])
    np.testing.assert_allclose(values[0, 0], np.tanh(x), atol=4e-7)
