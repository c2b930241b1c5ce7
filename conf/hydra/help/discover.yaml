app_name: discover
template: |
  Find the differential equation behind data.

  Usage: discover [FILE ...] [key=value ...]

  Examples
    discover run.csv                      your file: CSV, TSV, .npz, .mat, NetCDF or HDF5
    discover run1.nc run2.nc              several runs of one system, pooled
    discover problem=kdv noise=0.2        a benchmark, with 20% noise added
    discover run.csv 'library.extra=[sin(u)]'
    discover run.csv 'library.only=[u*u_x,u_xx]'
    discover assay.csv 'model=rate = top*conc/(K + conc)'
    discover tank.csv 'target=u_t - 0.25*u_xx' 'library.variables=[t,x]' method=gep
    discover experiment=vaddireddy2020 problem=kdv method=gep
    discover -m problem=wave,kdv noise=0,0.01 hydra/launcher=joblib

  Choices
  ${choices:problem}
  ${choices:features}
  ${choices:method}
  ${choices:experiment}

  Keys
    problem.time, problem.space, problem.fields
                            which columns or variables are which (default: from their names)
    problem.given           fields that may stand on the right and get no equation
    target                  the left-hand side (default: each field's _t or _tt)
    model, constants.NAME   equations with named constants; a constant's start or [low,high]
    library.variables       symbols allowed on the right
    library.max_derivative  highest space derivative (4)
    library.max_degree      most factors in a term (3)
    library.extra, library.exclude
                            terms to add or remove
    library.only            known form: fit exactly these terms
    library.max_terms       the most terms that an equation may have
    noise, seed             add Gaussian noise, as a fraction of each field's spread; fix it
    refine, simulate        false skips the trajectory or joint fit; the simulation check
    hydra.run.dir           the run folder (default: a new one under outputs/)

  Flags
    -m                      sweep over comma-separated values, and end with a summary
    --cfg job               show every key of the chosen problem, features and method
    -cd FOLDER              add a folder of your own YAML files
    --version, --hydra-help

  The verdict is supported, approximate (it predicts the data, but not down to the noise),
  ambiguous (other equations fit as well) or poor_fit.
  Open report.html in the run folder for the plots.
