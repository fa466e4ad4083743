"""One module for each kind of job. Its `run` returns what the runner stores.

A job's name hashes its module and all that the module imports, which is why they are apart.
"""
