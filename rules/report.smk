rule collect:
    input: lambda wildcards: steps.parts(wildcards.run)
    output: "{run}/results.csv"
    localrule: True
    run: steps.collect(wildcards.run)


rule report:
    input: rules.collect.output
    output: "{run}/report.pdf", "{run}/report.html", "{run}/manifest.json"
    run: steps.report(wildcards.run)


rule audit:
    input: rules.collect.output, rules.report.output
    output: "{run}/published"
    localrule: True
    run: steps.audit(wildcards.run)
