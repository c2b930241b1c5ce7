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
        ("t,u\n0,1,5\n1,2,5\n2,3,5\n", "no header of 3 names"),
        ("\0\1\2", "no text table"),
    ],
)
def test_refusals_name_the_cause(table, cause, load_text):
    with pytest.raises(UserError, match=cause):
        load_text(table)


def test_names_keep_their_letters_in_any_common_encoding(load_text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        observations = load_text("t;Höhe (µm);Hähe\n0;1;2\n1;2;4\n2;3;7\n", encoding)
        assert observations.variables.fields == ("Höhe", "Hähe")


def test_a_wide_table_must_say_what_runs_down_it(sample, load_text):
    table = sample.frame().pivot(index="t", columns="x", values="u").to_csv()[1:]
    with pytest.raises(UserError, match="problem.time=column_1"):
        load_text(table)
    sample.check(load_text(table, time="column_1"))


def test_a_key_names_the_headers_line(sample, load_text):
    table = "gain,offset,rate\n1,0,20\n" + text(sample.frame())
    with pytest.raises(UserError, match="second header.*problem.header"):
        load_text(table)
    sample.check(load_text(table, header=3))
    sample.check(load_text(text(sample.frame(), header=False), header=0, time="c1", space="c2"))


def test_remarks_lose_no_rows(sample, load_text):
    frame = sample.frame()
    frame.insert(1, "remark", "pump #2")
    frame.loc[7, "remark"] = "two\nlines"
    lines = text(frame).splitlines()
    for index in (100, 300):
        lines[index] = lines[index].replace("pump", '"big')
    lines.insert(50, "# refilled, stirred, heated, and left, at 10:00")
    sample.check(load_text("\n".join(lines)))


def test_untidy_rows_make_no_runs_of_their_own(load_text):
    rows = "a ,0,ERR\na,1,2\na,2,3\nb,0,4\nb,1,5\nend of file\nTotal,4,14\n"
    first, second = load_text("run,t,u\n" + rows).runs
    np.testing.assert_array_equal(first.fields["u"], [np.nan, 2, 3])
    np.testing.assert_array_equal(second.fields["u"], [4, 5])


def seconds(load_text, cells, **options):
    table = "time;u\n" + "".join(f"{cell};{k}\n" for k, cell in enumerate(cells))
    (run,) = load_text(table, **options).runs
    assert list(run.fields["u"]) == list(range(len(cells)))
    return list(run.coordinates["t"])


@pytest.mark.parametrize(
    ("cells", "date_format", "step"),
    [
        (["59:59", "60:00", "60:01"], "%M:%S", 1),
        (["59:59", "1:00:00", "1:00:01"], "%M:%S", 1),
        (["59:59.5", "00:00.0", "00:00.5"], None, 0.5),
        (["23:00", "00:00", "01:00"], "%H:%M", 3600),
        (["11:59 PM", "12:00 AM", "12:01 AM"], None, 60),
        (["1/12/16", "1/13/16", "1/14/16"], None, 86400),
        (["31.01.16 23:00", "01.02.16 00:00", "01.02.16 01:00"], None, 3600),
        (["31 Jan 2024", "1 Feb 2024", "2 Feb 2024"], None, 86400),
        (["20240131", "20240201", "20240202"], None, 86400),
        (["95959", "100000", "100001"], "%H%M%S", 1),
        (
            ["2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00", "2024-03-31 04:00+02:00"],
            None,
            3600,
        ),
    ],
)
def test_spellings_of_time(cells, date_format, step, load_text):
    assert seconds(load_text, cells, date_format=date_format) == [0, step, 2 * step]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["00:58", "00:59", "01:00"], "minutes or hours"),
        (["12:59:58", "12:59:59", "01:00:00"], "out of order"),
        ([f"2024-03-31 0{hour}:00" for hour in "0134"], "clocks change"),
        ([f"2024-10-27 0{hour}:00" for hour in "01223"], "clocks change"),
    ],
)
def test_times_that_read_two_ways_are_refused(cells, cause, load_text):
    with pytest.raises(UserError, match=cause):
        seconds(load_text, cells)


def test_each_sensors_clock_passes_midnight_by_itself(load_text):
    clocks = ["23:59:58", "23:59:59", "00:00:00", "00:00:01"]
    rows = [f"{clock},{x},{x + k}\n" for x in range(3) for k, clock in enumerate(clocks)]
    (run,) = load_text("time,x,u\n" + "".join(rows)).runs
    np.testing.assert_array_equal(run.fields["u"], np.arange(4)[:, None] + np.arange(3))
