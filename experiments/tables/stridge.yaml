# The STRidge rows of the first paper's Tables V-XIII.
paper: vaddireddy2020
tables:
  - number: 5
    title: "Table V: wave"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = -1.00*u_x"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=wave}
      - {label: "STRidge, defaults", run: problem=wave}
  - number: 6
    title: "Table VI: heat"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = 1.00*u_xx"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=heat}
      - {label: "STRidge, defaults", run: problem=heat}
  - number: 7
    title: "Table VII: Burgers (i)"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = -u*u_x + 0.01*u_xx"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=burgers_i}
      - {label: "STRidge, defaults", run: problem=burgers_i}
  - number: 8
    title: "Table VIII: Burgers (ii)"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = -0.99*u*u_x + 0.01*u_xx"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=burgers_ii}
      - {label: "STRidge, defaults", run: problem=burgers_ii}
  - number: 10
    title: "Table X: Korteweg-de Vries"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = -6.04*u*u_x - 1.02*u_xxx"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=kdv}
      - {label: "STRidge, defaults", run: problem=kdv}
  - number: 11
    title: "Table XI: Kawahara"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = -1.0*u*u_x - 0.99*u_xxx + 1.0*u_xxxxx"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=kawahara}
      - {label: "STRidge, defaults", run: problem=kawahara}
  - number: 12
    title: "Table XII: Newell-Whitehead-Segel"
    rows:
      - {label: "Paper, STRidge", cells: ["u_t = 1.00*u_xx + 0.99*u - 0.99*u**2"]}
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=nws}
      - {label: "STRidge, defaults", run: problem=nws}
  - number: 13
    title: "Table XIII: sine-Gordon"
    note: The paper has no STRidge row here. Ours has `sin(u)` and `cos(u)` in its library.
    rows:
      - {label: "STRidge, paper's settings", run: experiment=vaddireddy2020 problem=sine_gordon}
      - {label: "STRidge, defaults", run: problem=sine_gordon}
