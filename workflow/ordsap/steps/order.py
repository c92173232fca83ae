"""What one plan's run was asked to do. It is a file in the work folder, so a job on any machine can read it."""

from functools import lru_cache
from pathlib import Path

from ordsap.plan.blocks import Frozen
from ordsap.provenance import Provenance

ORDER, FAILURE, SEAL = "order.json", "failure.json", "seal.json"
STEPS = ("validate", "sparse", "fit", "assumption", "fallback", "effects")


class Order(Frozen):
    provenance: Provenance
    plan_path: Path
    out: Path
    analyses: dict[str, str]  # each one's folder, and its name
    reused: tuple[str, ...]
    templates: dict[str, str]
    locks: tuple[str, ...]  # the hash of each version in the plan's lock
    command: str
    reason: str
    started: str


class Failure(Frozen):
    status: int
    message: str
    loggable: str  # without any subject's values


def read_order(study: Path) -> Order:
    return _parsed((study / ORDER).read_bytes())


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> Order:
    return Order.model_validate_json(content)
