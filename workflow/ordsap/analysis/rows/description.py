"""Rows that describe the data: the distribution by arm, sparse categories, empirical logits and the baseline table."""

import numpy as np

from ordsap.analysis.rows.selection import arm_codes, each_arm
from ordsap.analysis.screening import Screening
from ordsap.data.cohort import Cohort, Variable
from ordsap.data.design import quantile
from ordsap.engine.arrays import Floats, Integers
from ordsap.results import Recorder

_CASES_PER_PREDICTOR = 10
_MOST_GROUPS = 6
_QUARTERS = ("Lowest quarter", "Second quarter", "Third quarter", "Highest quarter")


def crosstab(rows: Integers, columns: Integers, weights: Floats, shape: tuple[int, int]) -> Floats:
    return np.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def record_counts(out: Recorder, screening: Screening, cohort: Cohort) -> None:
    plan, values = screening.plan, screening.endpoint.values
    table = crosstab(arm_codes(plan, cohort), cohort.outcome, cohort.weights, (max(len(plan.arms), 1), len(values)))
    for index, own in each_arm(out, plan):
        own.put("total", n=table[index].sum())
        for value, count in zip(values, table[index], strict=True):
            own.at(category=value).put("count", n=count)
            if table[index].any():
                own.at(category=value).put("share", percent=100 * count / table[index].sum())
    if plan.treatment:
        out.put("total", n=table.sum())
    for value, count in zip(values, table.sum(axis=0), strict=True):
        out.at(category=value).put("total", n=count, **({"percent": 100 * count / table.sum()} if table.any() else {}))


def record_description(out: Recorder, screening: Screening) -> None:
    data = out.at(model="data", sap=screening.endpoint.sap or screening.analysis.sap)
    record_counts(data, screening, screening.observed)
    _record_sparse(out.at(sap=screening.analysis.sparse.sap), screening)
    if screening.analysis.baseline:
        _record_baseline(out.at(model="data", sap=screening.analysis.baseline.sap), screening)
    cohort, scale = screening.observed, screening.scale
    for name in (name for name, parts in screening.plan.terms(screening.analysis).items() if len(parts) == 1):
        if len(scale.groups) > 1 and (
            grouped := display_groups(cohort.variables[name], cohort.weights, name == screening.plan.treatment_column)
        ):
            codes, labels = grouped
            table = crosstab(codes, scale.recode(cohort.outcome), cohort.weights, (len(labels), len(scale.groups)))
            _record_observed(data.at(term=name), screening, labels, table)


def display_groups(variable: Variable, weights: Floats, any_number: bool) -> tuple[Integers, tuple[str, ...]] | None:
    """A few groups by which to show a variable: its levels, its few values or its quarters."""
    if variable.levels is not None:
        return (variable.codes, variable.levels) if any_number or len(variable.levels) <= _MOST_GROUPS else None
    values = np.unique(variable.values)
    if len(values) <= len(_QUARTERS):
        return values.searchsorted(variable.values), tuple(f"{value + 0.0:.15g}" for value in values)
    cuts = np.array(
        [quantile(variable.values, None if weights.max() == 1 else weights, share) for share in (0.25, 0.5, 0.75)]
    )
    return cuts.searchsorted(variable.values), _QUARTERS


def _record_observed(out: Recorder, screening: Screening, labels: tuple[str, ...], table: Floats) -> None:
    for label, counts in zip(labels, table, strict=True):
        if not counts.any():
            continue
        for category, count in zip(screening.scale.categories, counts, strict=True):
            out.at(level=label, category=category).put("observed", estimate=count / counts.sum())
        for cutpoint, below in zip(screening.scale.cutpoints, counts.cumsum(), strict=False):
            # A half on each side keeps an empty side finite.
            logit = np.log((below + 0.5) / (counts.sum() - below + 0.5))
            out.at(level=label, cutpoint=cutpoint).put("empirical_logit", estimate=logit)


def _record_sparse(out: Recorder, screening: Screening) -> None:
    plan, scale, rule, cohort = screening.plan, screening.scale, screening.analysis.sparse, screening.observed
    data, sizes = out.at(model="data"), [screening.totals[list(group)].sum() for group in scale.groups]
    for group, size in zip(scale.groups, sizes, strict=True):
        data.at(category=scale.name(group)).put("category", n=size, first=group[0], last=group[-1])
    for value in (value for value, total in zip(scale.values, screening.totals, strict=True) if not total):
        out.at(category=value).decide(
            "unobserved", "left_out", f"kept category {value} in the tables and left it out of the model", ("count", 0)
        )
    for step, (small, other, count) in enumerate(scale.merges, 1):
        action = f"merged category {scale.name(small)} with {scale.name(other)}" + (
            ", as planned" if count is None else ""
        )
        observed = None if count is None else ("count", count)
        out.at(level=str(step)).decide("merge", "merged", action, observed, rule.min_count if observed else None)
    sparse = ", ".join(screening.sparse_categories)
    outcome = "merged" if scale.merges else "flagged" if sparse else "none"
    action = f"flagged and kept as they are: {sparse}" if sparse else "no modelled category is under the minimum"
    out.decide("sparse", outcome, action, ("smallest modelled category", min(sizes, default=0)), rule.min_count)
    if not sizes:
        return
    table = crosstab(
        arm_codes(plan, cohort), scale.recode(cohort.outcome), cohort.weights, (max(len(plan.arms), 1), len(sizes))
    )
    for arm, category in np.argwhere(table == 0):
        data.at(term=plan.treatment_column, level=plan.arms[arm], category=scale.categories[category]).put(
            "empty_cell", n=0
        )
    if empty := int((table == 0).sum()):
        out.decide("empty_cells", "flagged", "flagged the arm-by-category cells that have no subject", ("cells", empty))
    widths = {name: 1 if v.levels is None else len(np.unique(v.values)) - 1 for name, v in cohort.variables.items()}
    predictors = sum(np.prod([widths[name] for name in parts]) for parts in plan.terms(screening.analysis).values())
    if predictors and (ratio := min(sizes) / predictors) < _CASES_PER_PREDICTOR:
        action = "flagged: estimates for single cutpoints may be unstable"
        out.decide(
            "cases_per_predictor",
            "flagged",
            action,
            ("cases per predictor in the smallest category", ratio),
            _CASES_PER_PREDICTOR,
        )


def _record_baseline(out: Recorder, screening: Screening) -> None:
    plan, analysis = screening.plan, screening.analysis
    cohort = screening.recorded.take(screening.recorded.first_rows())
    arm = arm_codes(plan, cohort)
    samples = [(name, arm == index) for index, name in enumerate(plan.arms)] + [("", arm >= 0)]
    for name in (analysis.baseline and analysis.baseline.columns) or [
        name for name in analysis.adjust if name in plan.covariates
    ]:
        variable = cohort.variables[name]
        for level, rows in samples:
            known = rows & ~np.isnan(variable.values)
            own, values, weights = out.at(term=name, level=level), variable.values[known], cohort.weights[known]
            own.put("baseline", n=weights.sum(), missing=cohort.weights[rows & ~known].sum())
            if not known.any():
                continue
            for code, category in enumerate(variable.levels or ()):
                count = weights[values == code].sum()
                own.at(category=category).put("baseline", n=count, percent=100 * count / weights.sum())
            if variable.levels is None:
                mean = np.average(values, weights=weights)
                # The mean of the two middle values where they differ, as in SAS's default.
                quartiles = [
                    (quantile(values, weights, q) - quantile(-values, weights, 1 - q)) / 2 for q in (0.25, 0.5, 0.75)
                ]
                own.put("baseline", mean=mean, q1=quartiles[0], median=quartiles[1], q3=quartiles[2])
                if weights.sum() > 1:
                    own.put("baseline", sd=np.sqrt(weights @ (values - mean) ** 2 / (weights.sum() - 1)))
