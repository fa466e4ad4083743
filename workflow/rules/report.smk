"""From each study's runs to its table, its report and the page, and their copies in reports/."""


rule verify:
    input: runs=needs("train_policy", "train_classifier"), features=needs("features")
    output: "data/runs/{study}/verified/{name}.json"
    log: f"{LOGS}/{{study}}/{{name}}.log"
    priority: 2
    resources: mem_mb=2000, runtime=60
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule collect:
    input: runs=needs("train_policy", "train_classifier", "emulate")
    output: "data/runs/{study}/collected/{name}.csv"
    log: f"{LOGS}/{{study}}/{{name}}.log"
    priority: 2
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule draw:
    input: table=needs("collect"), verdicts=needs("verify"), features=needs("features")
    output: "data/runs/{study}/drawn/{name}.zip"
    log: f"{LOGS}/{{study}}/{{name}}.log"
    priority: 2
    resources: mem_mb=2000
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule page:
    localrule: True
    input: needs("draw")
    output: "data/runs/page/{name}.zip"
    log: LOG
    message: "{rule} {wildcards.name}"
    shell: "{RUN} {wildcards.name} {log}"


rule deliver_table:
    localrule: True
    input: needs("collect", name="{study}_table"), stamp("{study}_table")
    output: f"{REPORTS}/{{study}}/runs.csv"
    log: f"{LOGS}/{{study}}_table.log"
    message: "deliver {output}"
    shell: "{RUN} {wildcards.study}_table {log}"


# It also fills plots/, tables/ and figures/. Snakemake would empty a folder that is named here.
rule deliver_report:
    localrule: True
    input: needs("draw", name="{study}_report"), stamp("{study}_report")
    output: f"{REPORTS}/{{study}}/summary.csv", f"{REPORTS}/{{study}}/metrics.json"
    log: f"{LOGS}/{{study}}_report.log"
    message: "deliver {REPORTS}/{wildcards.study}"
    shell: "{RUN} {wildcards.study}_report {log}"


rule deliver_page:
    localrule: True
    input: needs("page", name="index"), stamp("index")
    output: f"{REPORTS}/index.html", f"{REPORTS}/headlines.txt"
    log: f"{LOGS}/index.log"
    message: "deliver {output[0]}"
    shell: "{RUN} index {log}"
