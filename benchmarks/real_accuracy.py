"""Real measurements: with no options beyond naming inputs, and with the accepted form."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import eqdiscover
from benchmarks.markdown import percent, table

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "real"
THRESHOLDS = np.geomspace(1e-3, 0.5, 8)
SIMULATED_READINGS = 1500


@dataclass(frozen=True)
class Case:
    """`order` is that of the accepted law, where PySINDy can be given the whole state."""

    name: str
    model: str | None
    reference: str
    given: Sequence[str] = ()
    order: int = 0
    target: str = "auto"


CASES = [
    Case(
        "pendulum_kaheman",
        "theta_tt = -a*sin(theta) - b*theta_t",
        "published a 64.22, b 0.067",
        order=2,
    ),
    Case("silverbox", "v_tt = -a*v_t - b*v - c*v**3 + d*u + e", "none", ["u"], 2),
    Case(
        "emps",
        "q_tt = a*F - b*q_t - c*sign(q_t) + d",
        "published a 0.010514, b 2.140, c 0.2144, d 0.0333",
        ["F"],
        2,
    ),
    Case(
        "lynx_hare",
        "Hare_t = a*Hare - b*Hare*Lynx; Lynx_t = -c*Lynx + d*Hare*Lynx",
        "a 0.48, b 0.0248, c 0.93, d 0.0275; 20%",
        order=1,
    ),
    Case("gause_aurelia", "N_t = r*N*(1 - N/K)", "K 223, r 0.71; 13%", order=1),
    Case(
        "gause_competition",
        "C_t = r*C*(1 - (C + a*A)/K); A_t = s*A*(1 - (A + b*C)/L)",
        "24%",
        order=1,
    ),
    Case(
        "flu_1978",
        "S_t = -beta*S*I/763; I_t = beta*S*I/763 - gamma*I; S(0) = 760",
        "beta 1.79, gamma 0.456; 15%",
    ),
    Case(
        "theophylline",
        "gut_t = -ka(run)*gut; conc_t = ka(run)*gut - ke(run)*conc",
        "medians ka 1.42, ke 0.090; 21%",
    ),
    Case(
        "indomethacin",
        "a_t = -k*a; b_t = -m*b; conc = a + b; a(0) = A; b(0) = B",
        "rates 2.43 and 0.34",
    ),
    Case("puromycin", "rate = top*conc/(K + conc)", "K 0.0641, top 212.7", target="rate"),
    Case("cascaded_tanks", "g_t = a*u - b*sqrt(g); h_t = b*sqrt(g) - c*sqrt(h)", "26%", ["u"]),
    Case("falling_balls", "h_tt = -g + D(run)*h_t**2", "g from 5.5 to 9.4, by ball"),
    Case("cooling_water", None, "", order=1),
    Case("aluminium_rod", "T_t = D*T_xx - h*(T - room)", "D 0.665, h 0.0012; 8.9%"),
    Case(
        "scratch_assay",
        "u_t = D(run)*u_xx + r(run)*u*(1 - u/K)",
        "D 0.006-0.026, r 0.8-1.5; 21-29%",
    ),
]


def sections() -> Iterator[str]:
    if not FOLDER.exists():
        return
    searched, fitted = [], []
    eqdiscover.discover(FOLDER / "gause_aurelia.csv")  # imports are no part of the times
    for case in CASES:
        found, cells = _run(case, given=case.given, target=case.target)
        equations = "; ".join(f"`{equation}`" for equation in found.equations)
        searched.append([case.name, equations, *cells, _pysindy(case) if case.order else ""])
        if case.model:
            found, cells = _run(case, model=case.model)
            values = (
                f"{n} {np.median(c.value):.4g} ± {np.median(c.std):.2g}"
                for n, c in found.constants.items()
            )
            fitted.append([case.name, f"`{case.model}`", ", ".join(values), case.reference, *cells])
    headings = ["Verdict", "Misfit", "Forecast error", "CPU seconds"]
    yield (
        "## Real measurements: with no options\n\nOnly inputs are named. [Real cases](real.md) "
        "gives the sources, and reads these tables. All fifteen sets were looked at during "
        "development. PySINDy gets cubic terms, smoothed derivatives and the right order in time, "
        f"and its best of {len(THRESHOLDS)} thresholds is picked by the misfit of its simulation "
        f"from the first reading, over at most {SIMULATED_READINGS} readings.\n\n"
        + table(["Data", "Equation", *headings, "PySINDy: terms, misfit"], searched)
    )
    yield (
        "## Real measurements: with `model=`\n\nNo starting values are given. A constant of each "
        "run is shown as its median. Unless published, a reference is an independent least-squares "
        "fit of the simulated model, with its misfit.\n\n"
        + table(["Data", "Model", "Constants", "Reference", *headings], fitted)
    )


def _run(case: Case, **options: object) -> tuple[eqdiscover.Discovery, list[str]]:
    start = time.process_time()
    found = eqdiscover.discover(FOLDER / f"{case.name}.csv", **options)
    errors = (
        "" if error is None else percent(error) for error in (found.misfit, found.forecast_error)
    )
    return found, [found.verdict, *errors, f"{time.process_time() - start:.1f}"]


def _pysindy(case: Case) -> str:
    import pysindy

    data = pd.read_csv(FOLDER / f"{case.name}.csv").dropna()
    t, inputs = data.iloc[:, 0].to_numpy(float), data[list(case.given)].to_numpy()
    measured = data.iloc[:, 1:].drop(columns=list(case.given)).to_numpy(float)
    slope = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": 5})
    state = np.hstack([measured, slope(measured, t)]) if case.order == 2 else measured
    library = pysindy.PolynomialLibrary(3)
    columns, rates = (
        np.asarray(library.fit_transform(np.hstack([state, inputs]))),
        np.asarray(slope(state, t)),
    )
    norms, sizes = np.linalg.norm(columns, axis=0), np.linalg.norm(rates, axis=0)
    t, measured, outcomes = t[:SIMULATED_READINGS], measured[:SIMULATED_READINGS], []

    def rate(now: float, x: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        point = np.append(x, [np.interp(now, t, column[: len(t)]) for column in inputs.T])
        return coefficients @ np.prod(point**library.powers_, axis=1)

    with warnings.catch_warnings(action="ignore"):
        fits = (
            pysindy.STLSQ(limit, alpha=1e-6).fit(columns / norms, rates / sizes).coef_
            for limit in THRESHOLDS
        )
        for shares in {shares.tobytes(): shares for shares in fits}.values():
            found = solve_ivp(
                rate,
                t[[0, -1]],
                state[0],
                t_eval=t,
                args=(shares * sizes[:, None] / norms,),
                rtol=1e-5,
            )
            if found.success:
                errors = (found.y.T[:, : measured.shape[1]] - measured) / measured.std(axis=0)
                outcomes.append(
                    (np.sqrt(np.mean(errors**2)), np.count_nonzero(shares[-measured.shape[1] :]))
                )
    return f"{min(outcomes)[1]}, {percent(min(outcomes)[0])}" if outcomes else "blows up"
