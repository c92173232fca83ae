"""Where the code, Snakefile, templates and examples are, in a checkout or an installed wheel."""

from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE if (PACKAGE / "Snakefile").exists() else PACKAGE.parents[1]
SNAKEFILE = ROOT / "Snakefile"
TEMPLATES = ROOT / "templates"
EXAMPLES = ROOT / "config"
SOURCES = sorted(path for path in PACKAGE.rglob("*.py") if EXAMPLES not in path.parents)


def drop_stale_bytecode() -> None:
    """Python reuses bytecode if a source's size and mtime are unchanged. Its ctime cannot be set back."""
    for source in SOURCES:
        compiled = Path(cache_from_source(str(source)))
        with suppress(OSError):
            if source.stat().st_ctime_ns > compiled.stat().st_ctime_ns:
                compiled.unlink()
