import numpy as np
import pytest

from eqdiscover.data.observations import Grid, Observations
from eqdiscover.features.survey import survey
from eqdiscover.noise.gaps import boxes, bridged

T, X = np.linspace(0, 2, 150), np.linspace(0, 6, 200)
FIELD = 2 + np.sin(X - T[:, None]) + 0.5 * np.cos(2 * X + T[:, None])


@pytest.fixture
def white():
    return np.random.default_rng(0).standard_normal(FIELD.shape)


def surveyed(values):
    return survey(Observations((Grid({"t": T, "x": X}, {"u": values}),)), [], "auto")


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
