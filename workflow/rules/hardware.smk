"""Trained circuits on emulated devices. Nothing here is submitted."""


rule hardware:
    localrule: True
    input: delivered("hardware")
    log: f"{LOGS}/hardware.log"
    message: "check the runs of hardware"
    shell: "{RUN} hardware {log}"


rule emulate:
    input: trained=needs("train_classifier", "train_policy"), features=needs("features")
    output: "data/runs/hardware/{name}/run.json"
    log: LOG
    priority: 2
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"
