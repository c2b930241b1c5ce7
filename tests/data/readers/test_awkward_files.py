"""Files as instruments and other programs write them, each with the numbers that it holds."""

from pathlib import Path

import numpy as np
import pytest

from eqdiscover.errors import UserError

AWKWARD = Path(__file__).parents[4] / "shared" / "data" / "awkward"
pytestmark = pytest.mark.skipif(
    not AWKWARD.exists(), reason="the files are not beside the checkout"
)

AT_A_TENTH = (
    "fluent.out stray_quotes.csv hash_in_remark.csv windows_1252.csv tecplot.dat comsol_table.txt "
    "r_write_table.txt long_preamble.csv workbook.xlsx table.parquet packed.csv.gz "
    "plain_but_named.zip name_and_value.csv"
)
SPIRALS = [
    *((name, {}, 0.1) for name in AT_A_TENTH.split()),
    ("stopwatch.csv", {"date_format": "%M:%S"}, 1),
    ("past_midnight.csv", {}, 1),
    ("am_pm.csv", {}, 1),
    ("stopwatch_tenths.csv", {}, 0.3),
    ("integer_dates.csv", {}, 86400),
    ("year_month_day.csv", {}, 86400),
    ("labview.lvm", {"time": "X_Value"}, 0.1),
    ("oscilloscope.csv", {"time": "x-axis"}, 1e-7),
]


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
@pytest.mark.parametrize(("name", "options", "step"), SPIRALS)
def test_a_spiral(name, options, step, load):
    (run,) = load(AWKWARD / "text" / name, **options).runs
    np.testing.assert_allclose(np.diff(run.coordinates["t"]), step, rtol=1e-6)
    a, b = run.fields.values()
    np.testing.assert_allclose(a - 1j * b, 2 * np.exp((0.1j - 0.01) * np.arange(400)), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "runs", "missing"),
    [
        *((name, 1, 240) for name in ("default_fill.nc", "valid_range.nc", "packed.h5")),
        *((name, 1, 0) for name in ("units_months.nc", "scales_part.h5", "group.nc")),
        *((name, 1, 0) for name in ("with_string.mat", "with_time.mat", "valid_time.nc")),
        ("unwritten.nc", 1, 640),
        ("qc.nc", 1, 87),
        ("struct_of_runs.mat", 3, 0),
        ("pdebench4.h5", 4, 0),
        ("well4.h5", 4, 0),
    ],
)
def test_a_flow(name, runs, missing, load):
    observations = load(AWKWARD / "arrays" / name)
    assert len(observations.runs) == runs
    (u,) = observations.runs[0].fields.values()
    assert np.isnan(u).sum() == missing
    t, x = observations.runs[0].coordinates.values()
    u_x = np.gradient(u, x, axis=1)
    residual = np.gradient(u, t, axis=0) + 0.02 * u_x - 0.002 * np.gradient(u_x, x, axis=1)
    assert np.nanmedian(np.abs(residual)) < 0.1 * np.nanmedian(np.abs(0.02 * u_x))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("text/seconds_and_T.csv", ("T",)),
        ("text/utc_suffix.csv", ("a", "b")),
        ("text/windows_1252.csv", ("Höhe", "Hähe")),
        ("arrays/ode_bounds.nc", ("a", "b")),
        ("arrays/ode45.mat", ("y1", "y2")),
    ],
)
def test_the_fields_of_a_series(name, fields, load):
    variables = load(AWKWARD / name).variables
    assert (variables.axes, variables.fields) == (("t",), fields)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("text/wide_dash.csv", "dash may be a sign"),
        ("text/stopwatch.csv", "minutes or hours"),
        ("text/second_header.csv", "second header, t, b, a, follows 200 rows"),
        ("text/clocks_forward.csv", "clocks change"),
        ("text/clocks_back.csv", "clocks change"),
        ("arrays/tables_v73.mat", "MATLAB tables"),
    ],
)
def test_a_refusal(name, cause, load):
    with pytest.raises(UserError, match=cause):
        load(AWKWARD / name)
