"""Validates every analysis of a plan against its data, and fits nothing."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ordsap.analysis.procedure import Procedure
from ordsap.errors import Fault, RefusalError
from ordsap.plan.model import Plan

if TYPE_CHECKING:
    from ordsap.data.selection import Selection
    from ordsap.data.source import Files


@lru_cache(maxsize=1)
def files_of(plan: str, folder: Path, run: str) -> "Files":
    """Shared by the analyses of one `run`, and never by two runs."""
    from ordsap.data.source import Files

    return Files(Plan.model_validate_json(plan), folder)


def check_plan(plan: Plan, files: "Files", *, dummy: bool) -> "list[tuple[Procedure, Selection]]":
    from ordsap.data.selection import select

    checked, faults = [], list[Fault]()
    for name, analysis in plan.analyses.items():
        try:
            selection = select(plan, analysis, files, dummy=dummy)
            checked.append((Procedure(plan, name, selection.cohort), selection))
            checked[-1][0].stop_if_sparse()
        except RefusalError as refusal:
            faults += refusal.faults
    if faults:
        raise RefusalError(*faults)
    return checked
