# The second paper's tables, on our own readings of its three problems. Each data set is sampled
# once: every later run of it finds the samples in the cache.
paper: bonneville2021
tables:
  - number: 1
    title: "Table 1: heat, root mean square error of the field"
    note: >-
      The 16 sensors lie elsewhere than the authors', so their figures are a guide only. The
      benchmarks use their readings. The layout is that of `problem.seed=1`, since seed 0 puts no
      sensor near the Burgers shock.
    across: &noise
      "noise 0": problem.seed=1 problem.sensor_noise=0
      "0.01": problem.seed=1 problem.sensor_noise=0.01
      "0.05": problem.seed=1 problem.sensor_noise=0.05
    value: details.network.rmse
    rows:
      - {label: "Paper, BNN", cells: [0.0125, 0.013, 0.0208]}
      - {label: "Paper, DNN", cells: [0.0099, 0.0114, 0.0277]}
      - {label: BNN, run: experiment=bonneville2021 problem=sensors_heat}
      - {label: DNN, run: experiment=bonneville2021 problem=sensors_heat features=dnn}
  - number: 2
    title: "Tables 2-4: heat with the form known, ℓ2 error of the coefficients"
    across: *noise
    rows:
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_heat library.only=[u_xx]
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_heat method=ols library.only=[u_xx]
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_heat features.weighted=false library.only=[u_xx]
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_heat features.weighted=false method=ols library.only=[u_xx]
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_heat features=dnn library.only=[u_xx]
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_heat features=dnn method=ols library.only=[u_xx]
  - number: 5
    title: "Tables 5-8: heat with the form unknown, ℓ2 error of the coefficients"
    note: >-
      OLS keeps all 11 terms. The Lasso's penalty is ours, 0.001 on columns of unit norm. The terms
      are nearly dependent on this solution, so the paper's threshold often keeps false ones.
    across: *noise
    rows:
      - {label: "Authors' code, BNN, weighted, BLR", cells: [0.232, 0.067, 0.629]}
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_heat
      - label: BNN, weighted, Lasso
        run: experiment=bonneville2021 problem=sensors_heat method=lasso
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_heat method=ols
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_heat features.weighted=false
      - label: BNN, unweighted, Lasso
        run: experiment=bonneville2021 problem=sensors_heat features.weighted=false method=lasso
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_heat features.weighted=false method=ols
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_heat features=dnn
      - label: DNN, Lasso
        run: experiment=bonneville2021 problem=sensors_heat features=dnn method=lasso
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_heat features=dnn method=ols
    pictures:
      - run: experiment=bonneville2021 problem=sensors_heat problem.seed=1 problem.sensor_noise=0.05
        picture: network_slices
        caption: Both networks at noise 0.05.
  - number: 9
    title: "Table 9: Burgers, root mean square error of the field"
    across: *noise
    value: details.network.rmse
    rows:
      - {label: "Paper, BNN", cells: [0.0774, 0.0725, 0.0853]}
      - {label: "Paper, DNN", cells: [0.0283, 0.0298, 0.0919]}
      - {label: BNN, run: experiment=bonneville2021 problem=sensors_burgers}
      - {label: DNN, run: experiment=bonneville2021 problem=sensors_burgers features=dnn}
  - number: 10
    title: "Tables 10-12: Burgers with the form known, ℓ2 error of the coefficients"
    across: *noise
    rows:
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_burgers library.only=[u*u_x,u_xx]
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_burgers method=ols library.only=[u*u_x,u_xx]
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_burgers features.weighted=false library.only=[u*u_x,u_xx]
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_burgers features.weighted=false method=ols library.only=[u*u_x,u_xx]
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_burgers features=dnn library.only=[u*u_x,u_xx]
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_burgers features=dnn method=ols library.only=[u*u_x,u_xx]
  - number: 13
    title: "Tables 13-16: Burgers with the form unknown, ℓ2 error of the coefficients"
    across: *noise
    rows:
      - {label: "Authors' code, BNN, weighted, BLR", cells: [0.0033, 0.021, 0.323]}
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_burgers
      - label: BNN, weighted, Lasso
        run: experiment=bonneville2021 problem=sensors_burgers method=lasso
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_burgers method=ols
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_burgers features.weighted=false
      - label: BNN, unweighted, Lasso
        run: experiment=bonneville2021 problem=sensors_burgers features.weighted=false method=lasso
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_burgers features.weighted=false method=ols
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_burgers features=dnn
      - label: DNN, Lasso
        run: experiment=bonneville2021 problem=sensors_burgers features=dnn method=lasso
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_burgers features=dnn method=ols
    pictures:
      - run: experiment=bonneville2021 problem=sensors_burgers problem.seed=1 problem.sensor_noise=0.05
        picture: network_slices
        caption: Both networks at noise 0.05.
  - number: 17
    title: "Table 17: Korteweg-de Vries, root mean square error of the field"
    across: *noise
    value: details.network.rmse
    rows:
      - {label: "Paper, BNN", cells: [0.184, 0.1411, 0.1712]}
      - {label: "Paper, DNN", cells: [0.1018, 0.1068, 0.1158]}
      - {label: BNN, run: experiment=bonneville2021 problem=sensors_kdv}
      - {label: DNN, run: experiment=bonneville2021 problem=sensors_kdv features=dnn}
  - number: 18
    title: "Tables 18-20: Korteweg-de Vries with the form known, ℓ2 error of the coefficients"
    across: *noise
    rows:
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_kdv library.only=[u*u_x,u_xxx]
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_kdv method=ols library.only=[u*u_x,u_xxx]
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_kdv features.weighted=false library.only=[u*u_x,u_xxx]
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_kdv features.weighted=false method=ols library.only=[u*u_x,u_xxx]
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_kdv features=dnn library.only=[u*u_x,u_xxx]
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_kdv features=dnn method=ols library.only=[u*u_x,u_xxx]
  - number: 21
    title: "Tables 21-24: Korteweg-de Vries with the form unknown, ℓ2 error of the coefficients"
    across: *noise
    rows:
      - {label: "Authors' code, BNN, weighted, BLR", cells: [0.195, 0.201, 0.219]}
      - label: BNN, weighted, BLR
        run: experiment=bonneville2021 problem=sensors_kdv
      - label: BNN, weighted, Lasso
        run: experiment=bonneville2021 problem=sensors_kdv method=lasso
      - label: BNN, weighted, OLS
        run: experiment=bonneville2021 problem=sensors_kdv method=ols
      - label: BNN, unweighted, BLR
        run: experiment=bonneville2021 problem=sensors_kdv features.weighted=false
      - label: BNN, unweighted, Lasso
        run: experiment=bonneville2021 problem=sensors_kdv features.weighted=false method=lasso
      - label: BNN, unweighted, OLS
        run: experiment=bonneville2021 problem=sensors_kdv features.weighted=false method=ols
      - label: DNN, BLR
        run: experiment=bonneville2021 problem=sensors_kdv features=dnn
      - label: DNN, Lasso
        run: experiment=bonneville2021 problem=sensors_kdv features=dnn method=lasso
      - label: DNN, OLS
        run: experiment=bonneville2021 problem=sensors_kdv features=dnn method=ols
    pictures:
      - run: experiment=bonneville2021 problem=sensors_kdv problem.seed=1 problem.sensor_noise=0.05
        picture: network_slices
        caption: Both networks at noise 0.05.
  - number: 25
    title: "Beyond the paper: networks of equal size, at noise 0.05"
    note: >-
      The preset's Bayesian network has 5 layers of 16 units and its plain one 4 layers of 50, while
      the paper gives both one size. Here each kind has each size, with the preset's priors and
      sampler. The errors of the coefficients are those of BLR with the form known.
    columns:
      Root mean square error of the field: details.network.rmse
      ℓ2 error of the coefficients: truth.l2_error
    rows:
      - label: Heat, BNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_heat problem.seed=1 problem.sensor_noise=0.05
          library.only=[u_xx]
      - label: Heat, DNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_heat problem.seed=1 problem.sensor_noise=0.05
          features=dnn features.depth=5 features.width=16 library.only=[u_xx]
      - label: Heat, BNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_heat problem.seed=1 problem.sensor_noise=0.05
          features.depth=4 features.width=50 library.only=[u_xx]
      - label: Heat, DNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_heat problem.seed=1 problem.sensor_noise=0.05
          features=dnn library.only=[u_xx]
      - label: Burgers, BNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_burgers problem.seed=1 problem.sensor_noise=0.05
          library.only=[u*u_x,u_xx]
      - label: Burgers, DNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_burgers problem.seed=1 problem.sensor_noise=0.05
          features=dnn features.depth=5 features.width=16 library.only=[u*u_x,u_xx]
      - label: Burgers, BNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_burgers problem.seed=1 problem.sensor_noise=0.05
          features.depth=4 features.width=50 library.only=[u*u_x,u_xx]
      - label: Burgers, DNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_burgers problem.seed=1 problem.sensor_noise=0.05
          features=dnn library.only=[u*u_x,u_xx]
      - label: KdV, BNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_kdv problem.seed=1 problem.sensor_noise=0.05
          library.only=[u*u_x,u_xxx]
      - label: KdV, DNN, 5×16
        run: >-
          experiment=bonneville2021 problem=sensors_kdv problem.seed=1 problem.sensor_noise=0.05
          features=dnn features.depth=5 features.width=16 library.only=[u*u_x,u_xxx]
      - label: KdV, BNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_kdv problem.seed=1 problem.sensor_noise=0.05
          features.depth=4 features.width=50 library.only=[u*u_x,u_xxx]
      - label: KdV, DNN, 4×50
        run: >-
          experiment=bonneville2021 problem=sensors_kdv problem.seed=1 problem.sensor_noise=0.05
          features=dnn library.only=[u*u_x,u_xxx]
