"""A study: its parameters, the plan of jobs that follows from them, and the jobs themselves."""
