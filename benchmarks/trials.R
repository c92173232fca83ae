# Rscript trials.R TRIALS COVARIATES SEED: the switching rule in a loop over clm. Prints seconds and the common test's rate.
suppressMessages(library(ordinal))
arguments <- as.integer(commandArgs(TRUE))
set.seed(arguments[3])
n <- 1000
one_trial <- function() {
  d <- data.frame(arm = rep(0:1, each = n / 2), a = rnorm(n), b = rbinom(n, 1, 0.5) - 0.5)
  shift <- log(1.25) * d$arm + if (arguments[2]) log(1.8) * d$a + log(1.5) * d$b else 0
  d$y <- factor(findInterval(shift + rlogis(n), qlogis(1:6 / 7)))
  others <- if (arguments[2]) c("a", "b") else "1"
  fit <- clm(reformulate(c("arm", others), "y"), data = d)
  freed <- clm(reformulate(others, "y"), nominal = ~arm, data = d)
  rejects <- function(larger, smaller) pchisq(2 * (larger$logLik - smaller$logLik), larger$edf - smaller$edf, lower.tail = FALSE) < 0.05
  rejected <- rejects(freed, fit) || (arguments[2] && rejects(clm(y ~ 1, nominal = ~ arm + a + b, data = d), fit))
  common <- coef(summary(fit))["arm", 4] < 0.05
  c(common, if (isTRUE(rejected)) rejects(freed, clm(reformulate(others, "y"), data = d)) else common)
}
seconds <- system.time(rates <- rowMeans(replicate(arguments[1], one_trial())))[["elapsed"]]
cat(seconds, rates[1])
