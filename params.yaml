# Everything that a study varies. docs/parameters.md explains each key.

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
