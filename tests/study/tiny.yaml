# The smallest study that has every kind of job.
rl:
  seeds: [0]
  environments: [CartPole-v1]
  presets:
    paper:
      optimizers: [pso, ga]
      defaults:
        steps: 5000
        policy: {encoding: amplitude, layers: 1}
        settings:
          pso: {population: 5, inertia: 0.001}
          ga: {population: 6, parents: 2}

classification:
  seeds: [0]
  datasets: [wdbc]
  presets:
    paper:
      data: {features: 2}
      circuit: {qubits: 2}
      methods:
        pso-8: {optimizer: pso, settings: {spread: null}, search: {gates: 2}, evaluations: 100}
        majority: {control: majority}

hardware:
  classifiers: {paper: [pso-8]}
  devices: [garnet]
  shots: 64
  samples: 10
  shots_sweep: [16, 64]
  noise_sweep: [0, 1]
