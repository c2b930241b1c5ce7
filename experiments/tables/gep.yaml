# The GEP rows of the first paper's Tables V-XIII and XX, with its misprints corrected.
paper: vaddireddy2020
tables:
  - number: 5
    note: The paper's test error is 1.72e-28 for GEP and 9.01e-29 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = -1.00*u_x"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=wave method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=wave method=gep, seeds: 10}
  - number: 6
    note: The paper's test error is 5.55e-24 for GEP and 4.09e-30 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = 0.99*u_xx - 5.33e-15"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=heat method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=heat method=gep, seeds: 10}
  - number: 7
    note: The paper's test error is 6.10e-8 for GEP and 5.19e-8 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = -u*u_x + 0.01*u_xx - 1.23e-5"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=burgers_i method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=burgers_i method=gep, seeds: 10}
  - number: 8
    note: The paper's test error is 1.94e-9 for GEP and 1.85e-8 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = -1.01*u*u_x + 0.01*u_xx - 3.33e-6"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=burgers_ii method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=burgers_ii method=gep, seeds: 10}
  - number: 10
    note: The paper's test error is 0.29 for GEP and 0.02 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = -5.96*u*u_x - 0.99*u_xxx - 5.84e-4"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=kdv method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=kdv method=gep, seeds: 10}
  - number: 11
    note: The paper's test error is 5.29e-11 for GEP and 1.35e-12 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = -1.0*u*u_x - 1.00*u_xxx + 1.0*u_xxxxx"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=kawahara method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=kawahara method=gep, seeds: 10}
  - number: 12
    note: The paper's test error is 3.02e-11 for GEP and 1.36e-11 for STRidge.
    rows:
      - {label: "Paper, GEP", cells: ["u_t = 0.99*u_xx + 0.99*u - 0.99*u**2"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=nws method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=nws method=gep, seeds: 10}
  - number: 13
    note: The paper's test error is 1.57e-4 for GEP.
    rows:
      - {label: "Paper, GEP", cells: ["u_tt = 0.99*u_xx - 0.99*sin(u) - 1.82e-5"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=sine_gordon method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=sine_gordon method=gep, seeds: 10}
  - number: 20
    title: "Table XX: the source of the advection-diffusion equation"
    note: Formulas are scored by their values on x in [-1, 2] and t in [-0.5, 1.5]. The paper's test error is 3.34e-7 for GEP.
    rows:
      - {label: "Paper, GEP", cells: ["s = 4.93*exp(2.46*t)*sin(3.14*x) + 0.33*exp(2.46*t)*cos(3.14*x) - 3.12e-5"]}
      - label: "GEP, paper's settings (evolved constants)"
        run: experiment=vaddireddy2020 problem=advection_source method=gep
        seeds: 10
      - {label: "GEP, defaults (fitted constants)", run: problem=advection_source method=gep, seeds: 10}
