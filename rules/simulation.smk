# The design stage. Each batch of trials has its own seed, so the batches can run anywhere and in any order.


rule simulate:
    output: "{run}/trials-{number,[0-9]+}.json"
    run: steps.simulate(wildcards.run, int(wildcards.number))
