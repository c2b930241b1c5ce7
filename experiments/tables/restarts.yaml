# How often the first paper's GEP settings must be started afresh before they find the equation.
paper: vaddireddy2020
tables:
  - number: 24.5
    title: "Beyond the paper: the restarts that its GEP settings need"
    note: >-
      Each run has the paper's population, generations and constants, and a seed of its own. The
      budget is 100 runs, or 20 for the truncation errors, whose runs are the longest, or 10 where
      most of those succeed. A run is right if the judge's choice from its front has the true terms.
      "Runs needed" is the number of runs for each right one, which is the mean wait for the first.
    columns:
      Right terms: truth.terms_match
      Runs needed: runs_needed
      Median seconds of search: seconds.method
    rows:
      - label: Wave
        run: experiment=vaddireddy2020 problem=wave method=gep
        seeds: 10
      - label: Heat
        run: experiment=vaddireddy2020 problem=heat method=gep
        seeds: 10
      - label: Burgers (i)
        run: experiment=vaddireddy2020 problem=burgers_i method=gep
        seeds: 100
      - label: Burgers (ii)
        run: experiment=vaddireddy2020 problem=burgers_ii method=gep
        seeds: 100
      - label: Korteweg-de Vries
        run: experiment=vaddireddy2020 problem=kdv method=gep
        seeds: 100
      - label: Kawahara
        run: experiment=vaddireddy2020 problem=kawahara method=gep
        seeds: 100
      - label: Newell-Whitehead-Segel
        run: experiment=vaddireddy2020 problem=nws method=gep
        seeds: 100
      - label: Sine-Gordon
        run: experiment=vaddireddy2020 problem=sine_gordon method=gep
        seeds: 10
      - label: Truncation error (i)
        run: experiment=vaddireddy2020 problem=truncation_i method=gep
        seeds: 20
      - label: Truncation error (ii)
        run: experiment=vaddireddy2020 problem=truncation_ii method=gep
        seeds: 20
      - label: Advection-diffusion source
        run: experiment=vaddireddy2020 problem=advection_source method=gep
        seeds: 100
      - label: Vortex merger source
        run: experiment=vaddireddy2020 problem=vortex_merger method=gep
        seeds: 100
