# Everything that a study varies. docs/parameters.md explains each key.

# Mordacci and Amoretti's study. A run's settings are its preset's, then its method's, then its
# data set's. docs/classification.md explains each key.
classification:
  seeds: [0, 1, 2, 3, 4]
  # digits and wdbc are embedded. The others join in once `make data` has put them in data/raw.
  # Your own file: {dataset: patients.csv, label: diagnosis}. All classes: {dataset: digits, classes: all}.
  datasets: [digits, wdbc, breastmnist, chestmnist, octmnist, pneumoniamnist, organamnist, organcmnist, organsmnist, mnist]

  presets:
    paper:
      data: {features: 8, scaling: minmax}       # principal components, as angles in [0, π]
      circuit: {ansatz: encoding, qubits: 8}     # one Ry for each feature
      readout: 0
      fitness: accuracy                          # or cross_entropy, squared_error
      evaluations: 5000                          # 50 particles × 100 iterations, for any optimizer
      optimizers:
        pso: {population: 50, iterations: 100, inertia: [0.9, 0.4], cognitive: [2.5, 0.5], social: [0.5, 2.5], max_velocity: 0.5}
        sa: {temperature: 0.01}
        adam: {learning_rate: 0.01, batch_size: 32, epochs: 100, loss: cross_entropy}
      methods:                                   # the first is the default
        pso-80:
          optimizer: pso
          settings: {spread: null, sigma: 0.1}   # the first candidates are uniform in [0, 1]
          search: {gates: 20, mapping: round, same_qubit: skip, bounded: true}
        pso-40: {optimizer: pso, settings: {spread: null, sigma: 0.1}, search: {gates: 10}}
        adam: {optimizer: adam, circuit: {ansatz: ring, layers: 2}}
        random-80: {optimizer: random, settings: {spread: null, sigma: 0.1}, search: {gates: 20}}
        majority: {control: majority}
        logistic: {control: logistic}
        svc: {control: svc, class_weights: true, settings: {max_samples: 10000}}

    tuned:
      data: {features: 32, standardise: true, scaling: global, centre: 0}
      circuit: {ansatz: reupload, qubits: 2, layers: 1}
      input_scales: {start: 0, decay: 1}
      output_scales: {start: 4}
      class_weights: true
      multiclass: separate
      fitness: cross_entropy
      evaluations: 3000
      methods:
        cma: {optimizer: cma, settings: {spread: 0.1, sigma: 0.1}}
        majority: {control: majority}
        logistic: {control: logistic}
        svc: {control: svc, settings: {max_samples: 10000}}

  # Other readings of what the paper leaves open. Each changes the first method of `paper`.
  readings:
    equal bins: {search: {mapping: bins}}
    last qubit read: {readout: 7}
    squared error: {fitness: squared_error}
    cross-entropy: {fitness: cross_entropy}
    balanced accuracy: {class_weights: true}
    one scale for all features: {data: {scaling: global}}

# Trained classifiers on emulated devices, for every data set present. Nothing here is submitted.
hardware:
  classifiers:                         # preset: methods, as named under `classification`
    paper: [pso-80, adam]
  champions: 1                         # how many of the classification seeds, lowest first
  devices: [garnet, ankaa-3, cepheus]  # names, or files of Braket device properties
  shots: 1024
  samples: 100                         # a seeded subset of the test split
  seed: 0                              # of the shots
  backend: qsim                        # or cirq
  shots_sweep: [16, 64, 256, 1024, 4096]
  noise_sweep: [0, 1, 2, 4, 8]         # factors on every gate and readout error
