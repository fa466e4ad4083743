"""Runs the jobs that params.yaml asks for. The rules are in workflow/rules; add your own below.

Targets: all (the default), rl, classification, hardware, and tune (not part of all).
"""


include: "workflow/rules/common.smk"
include: "workflow/rules/rl.smk"
include: "workflow/rules/classification.smk"
include: "workflow/rules/hardware.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    localrule: True
    input: f"{REPORTS}/index.html", [delivered(study) for study in STUDIES]
    log: f"{LOGS}/all.log"
    message: "check every run"
    shell: "{RUN} all {log}"
