import csv

import numpy as np
import pandas as pd
import pytest

from eqdiscover.errors import UserError


def text(frame, **style):
    return frame.to_csv(index=False, **style)


HABITS = {
    "plain": text,
    "tabs": lambda f: text(f, sep="\t"),
    "spaces": lambda f: f.to_string(index=False, float_format=lambda v: f"{v:.17g}"),
    "semicolons": lambda f: text(f, sep=";"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=",", quoting=csv.QUOTE_ALL),
    "crlf": lambda f: text(f, lineterminator="\r\n"),
    "byte-order mark": lambda f: "\ufeff" + text(f),
    "title": lambda f: "Tank 3, 12 May\n\n,,\n" + text(f),
    "remarks": lambda f: "# probe: 4\n# " + text(f) + "# end\n",
    "units": lambda f: text(f, header=["Time (s)", "Position [m]", "u (m/s)"]),
    "units row": lambda f: text(f).replace("\n", "\ns,m,m/s\n", 1),
    "unit suffixes": lambda f: text(f, header=["time_s", "x_m", "u"]),
    "capitals": lambda f: text(f, header=["T", "X", "U"]),
    "index column": lambda f: f.to_csv(),
    "trailing delimiter": lambda f: text(f, lineterminator=",\n"),
    "footer": lambda f: text(f) + "\nTotal,,12.5\n",
    "text column": lambda f: text(f.assign(site="north")),
    "constant column": lambda f: text(f.assign(nu=0.1)),
    "repeated rows": lambda f: text(pd.concat([f, f[:5]])),
    "unicode minus": lambda f: text(f).replace(",-", ",−"),
    "fortran exponents": lambda f: text(f, float_format="%.17E").replace("E", "D"),
    "wide": lambda f: f.pivot(index="t", columns="x", values="u").to_csv(),
    "wide, transposed": lambda f: f.pivot(index="x", columns="t", values="u").to_csv(),
    "wide, labelled": lambda f: (
        f.pivot(index="t", columns="x", values="u").add_prefix("x=").to_csv()
    ),
    "wide, no corner": lambda f: f.pivot(index="t", columns="x", values="u").to_csv()[1:],
    "wide, decimal commas": lambda f: (
        f.pivot(index="t", columns="x", values="u").to_csv(sep=";").replace(".", ",")
    ),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_gives_the_clean_files_data(habit, sample, load_text):
    sample.check(load_text(HABITS[habit](sample.frame())))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings(encoding, sample, load_text):
    sample.check(load_text(text(sample.frame(), header=["t", "x", "u (°C)"]), encoding))


@pytest.mark.parametrize("seed", range(25))
def test_any_mixture_of_habits(seed, sample, load_text):
    rng = np.random.default_rng(seed)
    frame = sample.frame().sample(frac=1, random_state=seed)[list(rng.permutation(["t", "x", "u"]))]
    frame.columns = [rng.choice([n, n.upper(), f"{n} (SI)", f" {n} [-]"]) for n in frame.columns]
    delimiter, decimal = rng.choice([",.", ";.", ";,", "\t.", "\t,"])
    body = text(frame, sep=delimiter, decimal=decimal, lineterminator=rng.choice(["\n", "\r\n"]))
    sample.check(load_text(rng.choice(["", "\ufeff"]) + rng.choice(["", "Run 7\n", "\n\n"]) + body))


@pytest.mark.parametrize("seed", range(40))
def test_damaged_text_is_read_or_refused_in_one_line(seed, sample, load_text):
    rng = np.random.default_rng(seed)
    characters = list(text(sample.frame().round(3))[: rng.choice([20, 200, 5000])])
    for index in rng.integers(len(characters), size=rng.choice([1, 5, 40])):
        characters[index] = rng.choice(list(',;"\n\t -e.x#/:'))
    try:
        (run,) = load_text("".join(characters)).runs
    except UserError as error:
        outcome = len(str(error).splitlines())
    else:
        outcome = len({values.shape for values in run.fields.values()})
    assert outcome == 1


@pytest.mark.parametrize(
    "style",
    ["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f+02:00", "%d.%m.%Y %H:%M:%S.%f", "%H:%M:%S.%f"],
)
def test_timestamps_count_in_seconds(style, sample, load_text):
    frame = sample.frame()
    stamps = pd.Timestamp("2024-03-04 10:59:58") + pd.to_timedelta(frame.pop("t"), "s")
    observations = load_text(text(frame.assign(timestamp=stamps.dt.strftime(style))))
    sample.check(observations)
    assert "seconds" in observations.notes[0]


def test_dates_that_read_both_ways_need_a_format(load_text):
    table = "date,u\n" + "".join(f"{day:02}/02/2024,{day**2}\n" for day in range(1, 11))
    with pytest.raises(UserError, match="problem.date_format"):
        load_text(table)
    (run,) = load_text(table, date_format="%d/%m/%Y").runs
    np.testing.assert_allclose(np.diff(run.coordinates["t"]), 86400)


def test_a_comma_that_may_group_thousands_needs_a_choice(load_text):
    table = "t;u\n" + "".join(f"{k};1,{k:03}\n" for k in range(10))
    with pytest.raises(UserError, match="problem.decimal"):
        load_text(table)
    assert load_text(table, decimal="comma").runs[0].fields["u"][9] == 1.009
    assert load_text(table, decimal="point").runs[0].fields["u"][9] == 1009


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "empty"),
        ("t,x,u\n", "no rows of numbers"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("t,u,u\n0,1,2\n1,2,3\n", "two columns"),
        ("t,x,u\n0,1,2\n0,2,3\n0,3,5\n", "'t' is constant"),
        ("t,x,u\n0,1,2\n1,1,3\n0,1,4\n1,1,5\n", "'x' is constant"),
        ("t,x,u\n0,1,2\n1,2,4\n1,1,5\n0,1,3\n", "repeated"),
        ("t,u\n0,1,5\n1,2,5\n2,3,5\n", "more cells than its header"),
        ("\0\1\2", "no text table"),
    ],
)
def test_refusals_name_the_cause(table, cause, load_text):
    with pytest.raises(UserError, match=cause):
        load_text(table)
