"""A model is an encoder, a Program and a head. An evaluator runs its Program."""
