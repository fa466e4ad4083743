"""The plan of jobs that follows from params.yaml, and the jobs themselves."""
