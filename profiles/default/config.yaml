# Snakemake reads this on every run. The first lines let it start where home is read-only.
__use_yte__: true
__definitions__:
  - from metavqc.pipeline.workspace import provide_cache_folder
  - provide_cache_folder()

cores: all
scheduler: greedy
scheduler-subsample: 500
keep-going: true
logger: [metavqc]  # progress and failures; .snakemake/log has everything
quiet: [host, reason]

# Writes are atomic, and the Snakefile holds a lock that a kill frees. Snakemake's own lock would
# ask for --unlock after a crash.
nolock: true
ignore-incomplete: true
