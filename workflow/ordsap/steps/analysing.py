"""The steps of one analysis."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from ordsap.analysis.procedure import Procedure
from ordsap.analysis.rows.assumption import record_assumption
from ordsap.analysis.rows.description import record_description
from ordsap.analysis.rows.effects import record_effects
from ordsap.analysis.rows.fallback import record_fallback
from ordsap.analysis.rows.model import record_proportional
from ordsap.analysis.rows.selection import record_selection
from ordsap.audit.chain import Record
from ordsap.audit.hashing import file_sha256, sha256
from ordsap.data.cohort import Cohort
from ordsap.errors import RefusalError, refuse
from ordsap.plan.model import Plan
from ordsap.results import Recorder, to_csv
from ordsap.steps import workers
from ordsap.steps.checking import check_plan, files_of
from ordsap.steps.order import SEAL, STEPS, Order
from ordsap.steps.study import data_hashes

_COHORT = "cohort.parquet"
RECORDERS: dict[str, Callable[[Recorder, Procedure], None]] = {
    "sparse": record_description,
    "fit": record_proportional,
    "assumption": record_assumption,
    "fallback": record_fallback,
    "effects": record_effects,
}


def run_step(step: str, folder: Path, order: Order) -> tuple[Record, dict[str, bytes]]:
    workers.use_one_blas_thread()
    name = order.analyses[folder.name]
    plan = order.provenance.plan.only(name)
    if step == "validate":
        return _validate(order, plan, name)
    cohort, before = (folder / _COHORT).read_bytes(), f"{STEPS[STEPS.index(step) - 1]}.csv"
    analysis = plan.analyses[name]
    slow = step == "effects" and (analysis.imputes or analysis.assumption.on_rejection == "joint")
    arguments = step, plan.model_dump_json(), cohort
    files = {f"{step}.csv": workers.offload(_rows, *arguments) if slow else _rows(*arguments)}
    if step == STEPS[-1]:
        hashes = {each: file_sha256(folder / f"{each}.csv") for each in STEPS} | {step: sha256(files[f"{step}.csv"])}
        files[SEAL] = json.dumps(hashes).encode()
    return {_COHORT: sha256(cohort), before: file_sha256(folder / before)}, files


@lru_cache(maxsize=3)
def _procedure(plan: str, cohort: bytes) -> Procedure:
    """Each step could rebuild it and get the same fits; within one process it need not."""
    own = Plan.model_validate_json(plan)
    return Procedure(own, own.primary, Cohort.from_parquet(cohort))


def _recorder(procedure: Procedure) -> Recorder:
    return Recorder().at(analysis=procedure.name, sap=procedure.analysis.sap)


def _rows(step: str, plan: str, cohort: bytes) -> bytes:
    workers.use_one_blas_thread()
    procedure = _procedure(plan, cohort)
    RECORDERS[step](out := _recorder(procedure), procedure)
    return to_csv(out.rows)


def _validate(order: Order, plan: Plan, name: str) -> tuple[Record, dict[str, bytes]]:
    from ordsap.data.selection import select

    provenance, home = order.provenance, order.plan_path.parent
    files = files_of(provenance.plan.model_dump_json(), home, order.started)
    try:
        selection = select(plan, plan.analyses[name], files, dummy=provenance.dummy)
        procedure = Procedure(plan, name, selection.cohort)
        procedure.stop_if_sparse()
    except RefusalError:
        check_plan(provenance.plan, files, dummy=provenance.dummy)  # raises the faults of every analysis at once
        raise
    hashes = data_hashes(plan, home)
    if changed := [file for file, digest in hashes.items() if digest != provenance.data[file]]:
        raise refuse(changed[0], "changed while it was being read", "run again once the file is complete")
    record_selection(out := _recorder(procedure), procedure, selection)
    return {"plan": provenance.plan_sha256, "data": hashes}, {
        "validate.csv": to_csv(out.rows),
        _COHORT: selection.cohort.to_parquet(),
    }
