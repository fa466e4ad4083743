# Snakemake reads this on every run. The first lines let it start where home is read-only.
__use_yte__: true
__definitions__:
  - from metavqc.pipeline.workspace import provide_cache_folder
  - provide_cache_folder()

cores: all
scheduler: greedy
scheduler-subsample: 500
quiet: [host, reason]

# Names say what is stale, writes are atomic, and the Snakefile holds a lock that a kill frees.
# So Snakemake's own records are not needed, and would ask for --unlock after a crash.
nolock: true
drop-metadata: true
ignore-incomplete: true
rerun-triggers: [mtime]
