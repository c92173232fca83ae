"""The works that a report may cite. Only those cited are listed."""

from ordsap.report.document import Document, Paragraph
from ordsap.report.markup import italic


def _article(authors: str, title: str, journal: str, issue: int, pages: str) -> str:
    return f"{authors}. {title}. {italic(journal)}({issue}), {pages}."


_WORKS = {
    "Barnard & Rubin, 1999": _article(
        "Barnard, J., & Rubin, D. B. (1999)",
        "Small-sample degrees of freedom with multiple imputation",
        "Biometrika, 86",
        4,
        "948–955",
    ),
    "Brant, 1990": _article(
        "Brant, R. (1990)",
        "Assessing proportionality in the proportional odds model for ordinal logistic regression",
        "Biometrics, 46",
        4,
        "1171–1178",
    ),
    "Hedeker & Gibbons, 1994": _article(
        "Hedeker, D., & Gibbons, R. D. (1994)",
        "A random-effects ordinal regression model for multilevel analysis",
        "Biometrics, 50",
        4,
        "933–944",
    ),
    "Hochberg, 1988": _article(
        "Hochberg, Y. (1988)",
        "A sharper Bonferroni procedure for multiple tests of significance",
        "Biometrika, 75",
        4,
        "800–802",
    ),
    "Holm, 1979": _article(
        "Holm, S. (1979)",
        "A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics, 6",
        2,
        "65–70",
    ),
    "International Council for Harmonisation, 2019": (
        "International Council for Harmonisation. (2019). "
        + italic(
            "Addendum on estimands and sensitivity analysis in clinical trials to the guideline on statistical"
            " principles for clinical trials"
        )
        + " (ICH E9(R1))."
    ),
    "McCullagh, 1980": _article(
        "McCullagh, P. (1980)",
        "Regression models for ordinal data",
        "Journal of the Royal Statistical Society: Series B, 42",
        2,
        "109–142",
    ),
    "Peterson & Harrell, 1990": _article(
        "Peterson, B., & Harrell, F. E., Jr. (1990)",
        "Partial proportional odds models for ordinal response variables",
        "Applied Statistics, 39",
        2,
        "205–217",
    ),
    "Rubin, 1987": f"Rubin, D. B. (1987). {italic('Multiple imputation for nonresponse in surveys')}. Wiley.",
    "Whitehead, 1993": _article(
        "Whitehead, J. (1993)",
        "Sample size calculations for ordered categorical data",
        "Statistics in Medicine, 12",
        24,
        "2257–2271",
    ),
}


def citation(document: Document, *works: str) -> str:
    document.cited.update(works)
    return f"({'; '.join(sorted(works))})"


def write(document: Document) -> None:
    if document.cited:
        document.heading(1, "References")
        document.blocks += [Paragraph(_WORKS[work], "reference") for work in sorted(document.cited)]
