"""Several plans, or one, as the Snakefile and the command both run them."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordsap.audit.folder import write_durably
from ordsap.errors import OrdsapError, refuse
from ordsap.plan.load import load_plan
from ordsap.resources import EXAMPLES
from ordsap.steps.study import BROKE, DONE, INTERRUPTED, NOT_ESTIMABLE, REFUSED, Options, Outcome, Study, failure_of

_INDEX, _INDEX_MARK = "index.html", b'content="ordsap batch index"'
_OUTCOMES = {
    DONE: "Done",
    NOT_ESTIMABLE: "Not estimable",
    REFUSED: "Refused",
    BROKE: "Failed",
    INTERRUPTED: "Interrupted",
}


def studies_for(plans: Sequence[Path], out: Path | None, options: Options) -> list[Study]:
    """One plan writes to `out`. Several, or one with no `out`, each write to a folder named by study id."""
    if len(plans) == 1 and out:
        return [Study(plans[0], out.absolute(), options)]
    studies, taken = [], dict[str, Path]()
    suffix = "" if out else "-design" if options.kind == "simulate" else "-dummy" * options.dummy
    for path in plans:
        try:
            name = re.sub(r"[^\w.@+ -]|^[. ]", "_", load_plan(path).study.id)[:80] + suffix
            if name.casefold() in taken or name.casefold() == _INDEX:
                raise refuse(
                    str(path),
                    f"its study id {name} is also that of {taken.get(name.casefold(), _INDEX)}",
                    "give each plan its own id",
                )
            taken[name.casefold()] = path
            studies.append(Study(path, ((out or Path("reports")) / name).absolute(), options))
        except OrdsapError as error:
            studies.append(Study(path, None, options, failure_of(error)))
    return studies


def prepare_all(studies: Sequence[Study]) -> None:
    for study in sorted(studies, key=lambda study: str(study.out)):  # in one order, so that two batches cannot deadlock
        study.prepare()


def exit_status(outcomes: Sequence[Outcome]) -> int:
    return next(
        status
        for status in (INTERRUPTED, BROKE, REFUSED, NOT_ESTIMABLE, DONE)
        if status in {DONE, *(each.status for each in outcomes)}
    )


def write_index(out: Path | None, outcomes: Sequence[Outcome]) -> Path | None:
    """The batch's page of outcomes, unless someone else's file has its name."""
    from ordsap.report.render import render_template

    path = (out or Path("reports")) / _INDEX
    entries = [
        {
            "name": each.out.name if each.out else each.plan.name,
            "folder": each.out.name if each.out and each.manifest else "",
            "status": each.status,
            "outcome": ". ".join(filter(None, [_OUTCOMES[each.status], each.manifest.mark if each.manifest else ""])),
            "lines": [each.failure.loggable] if each.failure else each.manifest.summary if each.manifest else [],
        }
        for each in outcomes
    ]
    try:
        if path.exists() and _INDEX_MARK not in path.read_bytes():
            raise FileExistsError(0, "a file that ordsap did not write has that name")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(
            temporary := path.with_name(".index.html.new"), render_template(_INDEX, {}, entries=entries).encode()
        )
        return temporary.replace(path)
    except OSError as error:
        print(f"{path} was not written: {error.strerror}", file=sys.stderr)
        return None


def announce(outcomes: Sequence[Outcome], out: Path | None) -> int:
    """Print how each run ended, and give the exit status."""
    several = len(outcomes) > 1
    for each in outcomes:
        if each.failure:
            print(f"{_OUTCOMES[each.status]}: {each.plan}\n{each.failure.message}", file=sys.stderr)
        if each.manifest and each.out:
            report = _shown(each.out / "report.pdf")
            lines = [
                each.manifest.mark,
                *each.manifest.summary,
                "Up to date: nothing was run." * each.unchanged,
                f"Audit log head: {each.head}",
                f"Report: {report}",
            ]
            print(
                f"{_OUTCOMES[each.status]}: {report}{' (up to date)' * each.unchanged}"
                if several
                else "\n".join(filter(None, lines))
            )
            for problem in each.manifest.problems:
                print(f"{f'{each.plan}: ' * several}{problem}", file=sys.stderr)
    if several and (index := write_index(out, outcomes)):
        print(f"Index: {index}")
    return exit_status(outcomes)


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@dataclass
class Batch:
    """The Snakefile's view. It has no studies where the command has prepared them, and will finish them, itself."""

    prepared: list[str] = field(default_factory=list)
    studies: list[Study] = field(default_factory=list)
    out: Path | None = None

    def targets(self) -> list[str]:
        return self.prepared + [target for study in self.studies if (target := study.target)]

    def exit(self) -> None:
        if self.studies and (status := announce([study.finish() for study in self.studies], self.out)):
            sys.exit(status)


def from_config(config: Mapping[str, Any], *, in_job: bool) -> Batch:
    if in_job or "prepared" in config:
        return Batch(list(config.get("prepared", [])))
    if unknown := set(config) - {"sap", "out", "dummy", "reason", "work", "simulate"}:
        print(
            f"unknown --config key {min(unknown)}; the keys are sap, out, dummy, reason, work and simulate",
            file=sys.stderr,
        )
        sys.exit(REFUSED)
    plans = config.get("sap", EXAMPLES / "trauma" / "sap.yaml")
    out, work = (Path(str(config[key])) if key in config else None for key in ("out", "work"))
    dummy, simulate = (
        str(config.get(key)).lower() not in ("none", "false", "no", "0") for key in ("dummy", "simulate")
    )
    options = Options(
        "simulate" if simulate else "run",
        dummy,
        str(config.get("reason", "")),
        work,
        shlex.join(["snakemake", *sys.argv[1:]]),
    )
    studies = studies_for([Path(str(each)) for each in (plans if isinstance(plans, list) else [plans])], out, options)
    prepare_all(studies)
    return Batch([], studies, out)
