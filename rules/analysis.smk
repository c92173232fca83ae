# One analysis. Its folder is named by a hash of its plan, data and code, so a result that exists is never stale.


rule validate:
    output: "{analysis}/validate.csv", temp("{analysis}/cohort.parquet")
    run: steps.validate(wildcards.analysis)


rule sparse:
    input: rules.validate.output
    output: "{analysis}/sparse.csv"
    run: steps.sparse(wildcards.analysis)


rule fit:
    input: rules.validate.output[1], rules.sparse.output
    output: "{analysis}/fit.csv"
    run: steps.fit(wildcards.analysis)


rule assumption:
    input: rules.validate.output[1], rules.fit.output
    output: "{analysis}/assumption.csv"
    run: steps.assumption(wildcards.analysis)


rule fallback:
    input: rules.validate.output[1], rules.assumption.output
    output: "{analysis}/fallback.csv"
    run: steps.fallback(wildcards.analysis)


rule effects:
    input: rules.validate.output[1], rules.fallback.output
    output: "{analysis}/effects.csv"
    run: steps.effects(wildcards.analysis)
