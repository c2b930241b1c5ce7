import numpy as np
import pytest
from scipy import ndimage, signal

from eqdiscover.data.observations import Grid, Observations
from eqdiscover.features.survey import survey
from eqdiscover.noise.estimation import estimate_noise
from eqdiscover.noise.gaps import boxes, bridged

T, X = np.linspace(0, 2, 150), np.linspace(0, 6, 200)
FIELD = 2 + np.sin(X - T[:, None]) + 0.5 * np.cos(2 * X + T[:, None])


@pytest.fixture
def white():
    return np.random.default_rng(0).standard_normal(FIELD.shape)


def surveyed(values):
    return survey(Observations((Grid({"t": T, "x": X}, {"u": values}),)), [], "auto")


@pytest.mark.parametrize("level", [1e-4, 0.05, 2])
def test_white_noise_is_measured(white, level):
    noise = estimate_noise(FIELD + level * white, (T, X))
    assert noise.level == pytest.approx(level, rel=0.03)
    assert noise.is_plain


def test_correlated_noise_is_measured_along_each_axis(white):
    blurred = ndimage.gaussian_filter1d(white, 2, axis=1, mode="wrap")
    noise = estimate_noise(FIELD + 0.1 * blurred / blurred.std(), (T, X))
    assert noise.level == pytest.approx(0.1, rel=0.1)
    assert len(noise.correlations[0]) == 1
    assert noise.correlations[1][:4] == pytest.approx(np.exp(-(np.arange(4) ** 2) / 16), abs=0.05)


def test_correlated_noise_is_measured_in_a_time_series():
    t = np.linspace(0, 20, 8000)
    red = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).standard_normal(len(t)))
    noise = estimate_noise(np.sin(t) + 0.1 * red / red.std(), (t,))
    assert noise.level == pytest.approx(0.1, rel=0.1)
    assert noise.correlations[0][1] == pytest.approx(0.6, abs=0.12)


def test_proportional_noise_grows_with_the_signal(white):
    noise = estimate_noise(FIELD * (1 + 0.05 * white), (T, X))
    assert np.sqrt(noise.variance(np.array([1.0, 3.0]))) == pytest.approx([0.05, 0.15], rel=0.15)


def test_spikes_are_replaced_even_in_pairs(white):
    spiked = FIELD + 0.01 * white
    spiked[[20, 21, 70, 70, 100], [30, 30, 90, 91, 150]] += [3, 3, -2, 5, 1]
    (block,) = surveyed(spiked).blocks
    rows, columns = (np.searchsorted(a, b) for a, b in zip((T, X), block.coordinates, strict=True))
    assert np.abs(block.fields["u"] - FIELD[np.ix_(rows, columns)]).max() < 0.1


def test_a_steep_front_is_no_spike():
    assert not surveyed(np.tanh((X - 2 - T[:, None]) / 0.04)).blocks[0].bridged


def test_gaps_in_a_smooth_field_are_bridged_almost_exactly(white):
    gappy = np.where(white > 1.65, np.nan, FIELD)
    gappy[:, 77] = np.nan
    assert bridged(gappy, (T, X))[5:-5, 5:-5] == pytest.approx(FIELD[5:-5, 5:-5], abs=1e-6)


def test_boxes_cover_all_around_an_obstacle_once():
    blocked, covered = np.zeros((40, 50), bool), np.zeros((40, 50), int)
    blocked[15:25, 10:30] = True
    for box in boxes(blocked, (5, 5)):
        covered[box] += 1
    assert (covered == ~blocked).all()


def test_what_was_left_out_is_counted():
    gappy = FIELD.copy()
    gappy[50:60, :] = gappy[5, 5] = np.nan
    assert [note.split()[0] for note in surveyed(gappy).notes] == ["1", "2000"]
