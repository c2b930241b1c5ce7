import numpy as np

from eqdiscover.fit.comparison import Comparison, Series
from eqdiscover.report.plots.comparison import MOST_PANELS, MOST_POINTS, draw


def series(run, count, error=0.05, held_out=True):
    rng = np.random.default_rng(run)
    times = rng.uniform(0, 10, count)
    model = np.sin(times)
    forecast = np.where((times > 7) & held_out, model, np.nan)
    readings = model + rng.normal(0, error, count)
    return Series("$a", run, times, readings, model, forecast, np.full(count, error))


def test_many_runs_are_shown_by_a_few_that_end_with_the_worst():
    runs = [series(run, 5, 9.0 if run == 77 else 0.05, held_out=False) for run in range(200)]
    figures = draw(Comparison(tuple(runs)))
    assert list(figures) == ["comparison", "residuals"]
    titles = [axes.get_title() for axes in figures["comparison"].axes]
    assert (len(titles), titles[-1]) == (MOST_PANELS, "$a, run 78")


def test_a_long_record_is_thinned_and_its_forecast_has_a_band():
    (axes,) = draw(Comparison((series(0, 100_000),)))["forecast"].axes
    dots, forecast = axes.lines
    assert len(dots.get_xdata()) == MOST_POINTS
    assert (np.diff(forecast.get_xdata()) >= 0).all()
    band = axes.collections[0].get_paths()[0].get_extents()
    np.testing.assert_allclose([band.x0, band.y1], [7, 1.1], atol=0.01)
