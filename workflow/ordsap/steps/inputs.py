"""Finds the files that a plan names."""

from pathlib import Path

from ordsap import limits
from ordsap.audit.hashing import file_sha256
from ordsap.errors import Fault, RefusalError, refuse, suggestion
from ordsap.plan.model import Plan
from ordsap.plan.text import decode
from ordsap.resources import TEMPLATES


def data_hashes(plan: Plan, folder: Path) -> dict[str, str]:
    hashes, faults = {}, []
    for name in plan.data_files():
        path = folder / name
        if "\0" in name or len(name) > 1000 or not path.is_file():
            beside = (
                sorted(each.name for each in path.parent.iterdir())
                if "\0" not in name and len(name) < 250 and path.parent.is_dir()
                else []
            )
            faults.append(
                Fault(
                    name[:200],
                    "there is no such file",
                    f"paths are relative to the plan; {suggestion(path.name, beside)}",
                )
            )
        elif path.stat().st_size > limits.FILE_BYTES:
            faults.append(
                Fault(
                    name,
                    f"is past the limit of {limits.FILE_BYTES:,} bytes",
                    "keep only the rows and columns that the plan needs",
                )
            )
        else:
            hashes[name] = file_sha256(path) or ""
    if faults:
        raise RefusalError(*faults)
    return hashes


def own_templates(plan: Plan, folder: Path) -> dict[str, str]:
    if not plan.report.templates:
        return {}
    own = folder / plan.report.templates
    names = sorted(each.name for each in TEMPLATES.iterdir())
    found = [name for name in names if (own / name).is_file()]
    if not found:
        raise refuse(
            plan.report.templates,
            "is not a folder that holds a template",
            f"put one of these in it: {', '.join(names)}",
        )
    return {name: decode((own / name).read_bytes(), name) for name in found}
