"""The plan's procedure for one analysis. A run, a simulated trial and `ordsap check` all take it from here.

Each stage is computed when it is first asked for, so a caller pays only for what it reads.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ordsap.analysis.assumption import Check, Verdict
from ordsap.analysis.calibration import Calibration
from ordsap.analysis.estimates import Estimator
from ordsap.analysis.fallback import Fallback, fall_back
from ordsap.analysis.preparation import Prepared, prepare
from ordsap.analysis.problem import Problem, Specification
from ordsap.data.cohort import Cohort
from ordsap.data.sparse import Scale, modelled_scale
from ordsap.engine.arrays import Floats
from ordsap.errors import NotEstimableError, refuse
from ordsap.plan.estimand import Remedy
from ordsap.plan.model import Plan


@dataclass
class Attempt:
    """The proportional-odds fit once the plan's remedies have been tried."""

    problem: Problem | None = None
    failures: dict[int, str] = field(default_factory=dict)  # why an arm has no effect; arm 0 if there is no fit at all
    remedies: list[tuple[Remedy, str]] = field(default_factory=list)  # each with the failure that called for it


class Procedure:
    def __init__(self, plan: Plan, name: str, cohort: Cohort, *, compare: bool = True) -> None:
        self.plan, self.name, self.analysis = plan, name, plan.analyses[name]
        self.endpoint = plan.endpoints[self.analysis.endpoint]
        self.prepared: Prepared = prepare(plan, self.analysis, cohort)
        self.recorded, self._compare = cohort, compare

    @cached_property
    def observed(self) -> Cohort:
        return self.prepared.observed

    @cached_property
    def totals(self) -> Floats:
        """The analysed observations in each declared category, pooled over arms."""
        return np.bincount(self.observed.outcome, self.observed.weights, len(self.endpoint.levels)).astype(np.float64)

    @cached_property
    def scale(self) -> Scale:
        return modelled_scale(self.totals.tolist(), self.endpoint, self.analysis.sparse)

    @cached_property
    def sparse_categories(self) -> dict[str, float]:
        """The modelled categories that are still under the plan's minimum, with their counts."""
        sizes = {self.scale.name(group): float(self.totals[list(group)].sum()) for group in self.scale.groups}
        return {name: size for name, size in sizes.items() if size < self.analysis.sparse.min_count}

    def stop_if_sparse(self) -> None:
        rule = self.analysis.sparse
        if rule.action == "stop" and self.sparse_categories:
            sizes = ", ".join(f"{name} has {size:.0f}" for name, size in self.sparse_categories.items())
            what = f"the plan stops at a sparse category, one under {rule.min_count}: {sizes}"
            raise refuse(f"analysis {self.name}", what, "amend the plan's `sparse` rule to merge or flag")

    def problem_for(self, cohort: Cohort, specification: Specification) -> Problem:
        return Problem(replace(cohort, outcome=self.scale.recode(cohort.outcome)), specification)

    def _attempt(self, terms: dict[str, tuple[str, ...]]) -> Attempt:
        specification = Specification(self.analysis, terms, self.plan.treatment_column, self.scale.categories)
        try:
            problem = self.problem_for(self.observed, specification)
            estimator, failures = Estimator(problem, problem.proportional), {}
            setting = problem.contrast
        except NotEstimableError as error:
            return Attempt(None, dict.fromkeys(range(max(len(self.plan.arms), 1)), str(error)))
        for arm in range(1, len(problem.arms)):
            try:
                estimator.estimate(estimator.effects(arm, setting)[0].contrast)
            except NotEstimableError as error:
                failures[arm] = str(error)
        return Attempt(problem, failures)

    @cached_property
    def attempt(self) -> Attempt:
        terms = self.plan.terms(self.analysis)
        attempt, remedies = self._attempt(terms), []
        for remedy in self.analysis.on_failure:
            if not attempt.failures:
                break
            remedies.append((remedy, next(iter(attempt.failures.values()))))
            if remedy.action == "rank_test":
                break
            gone = [set(self.plan.parts(term)) for term in remedy.drop]
            terms = {term: parts for term, parts in terms.items() if not any(each <= set(parts) for each in gone)}
            attempt = self._attempt(terms)
        return replace(attempt, remedies=remedies)

    @cached_property
    def common(self) -> Estimator | None:
        """Inference on the proportional-odds fit, if there is one."""
        problem = self.attempt.problem
        return Estimator(problem, problem.proportional) if problem else None

    @cached_property
    def check(self) -> Check | None:
        """None if there is no effect whose proportionality could be checked."""
        problem, failures = self.attempt.problem, self.attempt.failures
        return (
            None
            if problem is None or (problem.treatment and len(failures) == len(problem.arms) - 1)
            else Check(problem)
        )

    @cached_property
    def calibration(self) -> Calibration | None:
        samples = self.analysis.assumption.calibrate
        return Calibration(self.check.problem, samples, self.plan.study.seed) if samples and self.check else None

    @cached_property
    def verdict(self) -> Verdict:
        if self.check is None:
            return Verdict("not_tested", reason="the effect could not be estimated")
        return self.check.verdict(self.calibration)

    @cached_property
    def fallback(self) -> Fallback | None:
        """The model that describes the effect, if the plan calls for one other than proportional odds."""
        if self.check is None or (self.verdict.outcome != "rejected" and self.analysis.model == "proportional"):
            return None
        return fall_back(self.check, compare=self._compare)
