"""Runs analysis plans from data to report.

    snakemake --cores 2 [--config sap=PLAN out=DIR]

`sap` may be a list of plans. Other keys: dummy=True, reason=TEXT, work=DIR, and simulate=True for the design stage.
"""

from ordsap.steps import batch as batches
from ordsap.steps import rules as steps

batch = batches.from_config(config, in_job=not workflow.is_main_process)


wildcard_constraints:
    analysis=r".+/analysis-[0-9a-f]+",
    run=r".+/run",


rule all:
    input: batch.targets()
    localrule: True
    run: pass  # a body makes Snakemake call the handlers below even when all is up to date


include: "rules/analysis.smk"
include: "rules/simulation.smk"
include: "rules/report.smk"


onsuccess:
    batch.exit()


onerror:
    batch.exit()
