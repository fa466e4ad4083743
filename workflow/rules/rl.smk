"""Policies: one circuit for each environment, and a run for each method and seed."""


rule rl:
    localrule: True
    input: delivered("rl")
    log: f"{LOGS}/rl.log"
    message: "check the runs of rl"
    shell: "{RUN} rl {log}"


rule compile_policy:
    output: "data/runs/rl/compiled/{name}.npz"
    log: LOG
    priority: 2
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule train_policy:
    input: compiled=needs("compile_policy")
    output: "data/runs/rl/{name}/run.json"
    log: LOG
    priority: schedule.priority
    resources: runtime=5
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule tune:
    localrule: True
    input: needs("search", name="tune")
    log: f"{LOGS}/tune.log"
    message: "deliver {REPORTS}/tuning"
    shell: "{RUN} tune {log}"


rule search:
    output: "data/tuning/{name}.zip"
    log: LOG
    resources: runtime=60
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"
