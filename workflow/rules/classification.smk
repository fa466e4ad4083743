"""Classifiers: each data set as angles, each circuit, and a run for each method and seed."""


rule classification:
    localrule: True
    input: delivered("classification")
    log: f"{LOGS}/classification.log"
    message: "check the runs of classification"
    shell: "{RUN} classification {log}"


rule features:
    input: data=ancient(schedule.data)
    output: "data/features/{name}.npz"
    log: LOG
    priority: 2
    resources: mem_mb=4000
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule compile_classifier:
    output: "data/runs/classification/compiled/{name}.npz"
    log: LOG
    priority: 2
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule train_classifier:
    input: features=needs("features"), compiled=needs("compile_classifier")
    output: "data/runs/classification/{name}/run.json"
    log: LOG
    priority: schedule.priority
    resources: runtime=5
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"
