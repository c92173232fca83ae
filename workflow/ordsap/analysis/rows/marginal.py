"""Rows for standardised probabilities, and the marginal effects that follow from them."""

from collections.abc import Callable

from ordsap.analysis.estimates import AT_BOUNDARY, Distributions, Estimator
from ordsap.analysis.procedure import Procedure
from ordsap.analysis.rows.coefficients import LIMITS
from ordsap.data.design import Setting
from ordsap.engine.marginal import Share, Standardised
from ordsap.results import Recorder


def difference(share: float) -> float:
    return 2 * share - 1


def odds(share: float) -> float:
    return share / (1 - share)


class Shares:
    """Writes quantities that are a function of a share between 0 and 1."""

    def __init__(self, estimator: Estimator, setting: Setting) -> None:
        self.distributions: Distributions = estimator.standardised(setting)
        self._confidence = estimator.problem.analysis.confidence
        self._no_interval = AT_BOUNDARY if estimator.boundary else "the estimate is at the end of its range"

    def record(
        self,
        out: Recorder,
        quantity: str,
        arms: set[int],
        share: Callable[[Standardised], Share],
        shown: Callable[[float], float] = float,
    ) -> tuple[float, tuple[float, float] | None] | None:
        distributions = self.distributions
        if reason := next((distributions.reasons[arm] for arm in sorted(arms) if arm in distributions.reasons), ""):
            out.withhold(quantity, ("estimate", *LIMITS), reason)
            return None
        estimate, limits = distributions.summary(list(map(share, distributions.versions)), self._confidence)
        if shown is odds and not (1e-12 < estimate < 1 - 1e-12 and (limits or (0, 0))[1] < 1):
            out.withhold(quantity, ("estimate", *LIMITS), "the odds are zero or infinite")
            return None
        out.put(quantity, estimate=shown(estimate))
        if limits is None:
            out.withhold(quantity, LIMITS, self._no_interval)
            return shown(estimate), None
        out.put(quantity, lower=shown(limits[0]), upper=shown(limits[1]))
        return shown(estimate), (shown(limits[0]), shown(limits[1]))


def record_marginal(out: Recorder, procedure: Procedure, estimator: Estimator, setting: Setting) -> None:
    shares = Shares(estimator, setting)
    for arm, name in enumerate(estimator.problem.arms):
        _record_arm(out.at(term=estimator.problem.treatment, level=name), procedure, shares, arm)


def _record_arm(out: Recorder, procedure: Procedure, shares: Shares, arm: int) -> None:
    scale, both = procedure.scale, {0, arm}
    for place, category in enumerate(scale.categories):
        shares.record(out.at(category=category), "probability", {arm}, lambda s, k=place: s.probability(arm, k))  # type: ignore[misc]
    if not arm:
        return
    # Benefit is a higher outcome for the active arm, or else a higher one for control.
    pair = (arm, 0) if procedure.endpoint.better == "higher" else (0, arm)
    for cut, cutpoint in enumerate(scale.cutpoints):
        own = out.at(cutpoint=cutpoint)
        shares.record(own, "risk_difference", both, lambda s, j=cut: s.excess_above(*pair, j), difference)  # type: ignore[misc]
        if procedure.analysis.random:
            shares.record(own, "marginal_odds_ratio", both, lambda s, j=cut: s.log_odds_ratio(*pair, j), odds)  # type: ignore[misc]
    shares.record(out, "mann_whitney", both, lambda s: s.higher(*pair))
    shares.record(out, "win_odds", both, lambda s: s.higher(*pair), odds)
