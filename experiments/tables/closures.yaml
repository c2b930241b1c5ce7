# The first paper's truncation errors, vortex merger and turbulence (Secs. IV, V B and V C).
paper: vaddireddy2020
tables:
  - number: 16
    title: "Table XVI: truncation error on Burgers (i)"
    note: The paper's true coefficients leave out the parts in dx², and ours hold them.
    rows:
      - label: "Paper, GEP"
        cells: ["error = 2.26e-5*u*u_x**2 - 5.09e-7*u_x*u_xx - 3.42e-7*u*u_xxx + 1.13e-5*u**2*u_xx + 1.38e-9*u_xxxx - 1.33e-5*u*u_xx"]
      - label: "Paper, STRidge"
        cells: ["error = 2.48e-5*u*u_x**2 - 5.02e-7*u_x*u_xx - 2.29e-7*u*u_xxx + 1.22e-5*u**2*u_xx + 1.16e-9*u_xxxx - 1.24e-5*u*u_xx"]
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=truncation_i}
      - {label: "STRidge, defaults", run: problem=truncation_i}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=truncation_i method=gep
        seeds: 3
      - {label: "GEP, fitted constants, paper's functions", run: experiment=paper_functions problem=truncation_i method=gep, seeds: 10}
  - number: 17
    title: "Table XVII: truncation error on Burgers (ii)"
    note: This solution alone does not determine the terms. A second one, or the known form, does.
    rows:
      - label: "Paper, GEP"
        cells: ["error = 8.19e-3*u*u_x**2 - 2.64e-4*u_x*u_xx - 1.55e-4*u*u_xxx + 4.21e-3*u**2*u_xx + 5.65e-7*u_xxxx - 2.75e-4*u*u_xx"]
      - label: "Paper, STRidge"
        cells: ["error = 9.92e-3*u*u_x**2 - 1.99e-4*u_x*u_xx - 9.91e-5*u*u_xxx + 5.08e-3*u**2*u_xx + 4.94e-7*u_xxxx - 2.54e-4*u*u_xx"]
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=truncation_ii}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=truncation_ii method=gep
        seeds: 3
      - {label: "STRidge, defaults", run: problem=truncation_ii}
      - label: "Known form"
        run: "problem=truncation_ii library.only=[u*u_x**2,u_x*u_xx,u*u_xxx,u**2*u_xx,u_xxxx,u*u_xx]"
      - {label: "STRidge, pooled", run: problem=truncation_ii problem.pool=true}
      - {label: "GEP, pooled", run: experiment=paper_functions problem=truncation_ii problem.pool=true method=gep, seeds: 3}
  - number: 21
    title: "Table XXI: the source in the vortex merger"
    note: Formulas are scored by their values on x and y in [-π, 3π] and t in [0, 30].
    rows:
      - {label: "Paper, GEP", cells: ["s = 0.0099*sin(x)*cos(y)*exp(-0.078*t) - 1.47e-6"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=vortex_merger method=gep
        seeds: 3
      - {label: "GEP, defaults (fitted constants)", run: problem=vortex_merger method=gep, seeds: 10}
  - number: 24
    title: "Table XXIV: the subgrid term of Kraichnan turbulence"
    note: >-
      `smagorinsky` is |S|. A spectrum's error is the root mean square over shells of the logarithm
      of its ratio to that of the filtered DNS.
    columns:
      Equation: equation
      c_s: details.les.c_s
      Correlation: details.les.correlation
      Verdict: verdict
      LES error: details.les.closure.spectrum_error
      No-model error: details.les.no_model.spectrum_error
    rows:
      - label: "Paper, GEP"
        cells: ["subgrid = 0.000128*smagorinsky*w_xx + 0.000128*smagorinsky*w_yy - 0.362", "0.12"]
      - label: "Paper, STRidge"
        cells: ["subgrid = 0.000132*smagorinsky*w_xx + 0.000129*smagorinsky*w_yy", "0.12"]
      - {label: "STRidge, paper's settings, 1024²", run: experiment=vaddireddy2020 problem=kraichnan}
      - label: "GEP, paper's settings, 1024², median of 5 seeds"
        run: experiment=vaddireddy2020 problem=kraichnan method=gep
        seeds: 5
      - {label: "STRidge, 512², flow 0", run: problem=kraichnan}
      - {label: "STRidge, 512², flow 1", run: problem=kraichnan problem.seed=1}
      - {label: "STRidge, 512², flow 2", run: problem=kraichnan problem.seed=2}
      - {label: "GEP, 512², flow 0", run: experiment=paper_functions problem=kraichnan method=gep}
      - {label: "GEP, 512², flow 1", run: experiment=paper_functions problem=kraichnan method=gep problem.seed=1}
      - {label: "GEP, 512², flow 2", run: experiment=paper_functions problem=kraichnan method=gep problem.seed=2}
  - number: 25
    title: "Beyond the paper: closures chosen by their LES"
    note: >-
      Spectrum errors at t = 4, as means over three flows that played no part in the fit. The floor is
      the error of the training flow's own filtered DNS. [Turbulence](turbulence.md) defines the terms.
    columns:
      Equation: equation
      Stable: details.les.unseen_closure.stable
      LES error: details.les.unseen_closure.spectrum_error
      Tuned Smagorinsky: details.les.unseen_smagorinsky.spectrum_error
      Dynamic Smagorinsky: details.les.unseen_dynamic.spectrum_error
      Floor: details.les.unseen_floor
    rows:
      - {label: Cut-off filter, run: problem=kraichnan_les}
      - {label: Gaussian filter, run: problem=kraichnan_gaussian}
  - number: 33
    title: "Fig. 33: the vortex merger"
    pictures:
      - run: problem=vortex_merger method=gep seed=0
        picture: vortex_merger
        caption: Vorticity at the start and the end, with the 64 sensors.
  - number: 37
    title: "Figs. 37 and 38: the test a posteriori"
    pictures:
      - run: experiment=vaddireddy2020 problem=kraichnan
        picture: vorticity
        caption: Vorticity at t = 4.
      - run: experiment=vaddireddy2020 problem=kraichnan
        picture: energy_spectra
        caption: Energy spectra at t = 4.
