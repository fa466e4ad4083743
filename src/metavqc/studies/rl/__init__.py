"""The RL study: policies, environments, rollouts and one training run."""
