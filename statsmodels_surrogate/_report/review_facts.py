"""What both summaries say about the cohort, the review and the surrogate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._analyses.record import Level, Record, variables
from .._inputs.labels import Labels
from .table import Table

Facts = list[tuple[str, str]]

NO_VERDICT = "Requested, no verdict"
HANDFUL = 10  # with fewer missed cases, one more or less changes their total by over a tenth
ARGUMENTS = {"weights": "Analysis weights", "offset": "Offset", "exposure": "Exposure (time)"}
MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
    "prevalence": "Prevalence",
    "correlation": "Correlation",
    "mean": "Mean outcome",
}


def some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _span(ends: tuple[float, float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(end, form) for end in ends))


def dropped(labels: Labels, record: Record) -> int:
    """The rows that lack a covariate."""
    return labels.supplied - labels.excluded - record.nobs


def heading(labels: Labels, record: Record, outcome: str) -> Facts:
    """What was fitted, after any assumption that everything else rests on."""
    facts = []
    if record.sensitivity is not None:
        low, high = record.sensitivity
        share = _span((100 * low, 100 * high), ".4g")
        whom = "in every group of patients" if low == high else "as given for each row"
        facts.append(
            (
                "Assumed",
                f"{labels.surrogates[0]} finds {share}% of true cases, {whom}. Only flagged "
                "charts were read, so the data cannot check this.",
            )
        )
    facts += [("Dep. Variable", outcome), ("Surrogate", some(variables(labels.surrogates)))]
    facts += [(ARGUMENTS[key], name or "given") for key, name in record.arguments.items()]
    return facts


def clusters(record: Record) -> Facts:
    if record.clusters is None:
        return []
    return [("Clusters (reviewed)", "{:,} ({:,})".format(*record.clusters))]


def design(record: Record) -> Facts:
    facts = [
        ("Review weights", _span(record.weights, ",.1f")),
        ("Effective reviews", f"{record.effective_reviews:,.0f}"),
    ]
    if record.response is not None:
        facts.append((NO_VERDICT, f"{record.requested - record.reviewed:,}"))
    facts += clusters(record)
    measures = MEASURES if record.sensitivity is None else {"ppv": "PPV"}
    facts += [(v, _measure(record, k)) for k, v in measures.items() if k in record.accuracy]
    if record.imputer is not None:
        facts.append(("Imputer", record.imputer))
    facts.append(("Review model", record.review))
    if record.response is not None:
        model = "at random" if record.response == "a constant" else f"by {record.response}"
        facts.append(("Non-response model", model))
    return facts


def _measure(record: Record, name: str) -> str:
    value = record.accuracy[name]
    if np.isnan(value):
        return "unknown"
    if name == "mean":
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    if name not in ("sensitivity", "specificity") or round(value, 3) < 1:
        return f"{value:.3f}"
    # Charts that show no error give a bound, and do not show that the flag is perfect.
    lower = record.bounds.get(name)
    return "no error seen" if lower is None else f"above {min(lower, 0.999):.3f}"


def notes(labels: Labels, record: Record) -> list[str]:
    """What the figures above rest on, where a reader could not guess it."""
    found = []
    if record.sensitivity is not None:
        found.append(
            "The intervals take the assumed sensitivity as exact. If the flag finds more of the "
            "cases in one group than in another, their comparison is biased by that ratio: "
            "bias_analysis(term) shows how much it would take."
        )
    if record.unflagged is not None and record.unflagged[1] < HANDFUL:
        charts, cases = record.unflagged
        found.append(
            f"Cases among the {charts:,} unflagged charts: {cases or 'none'}. All that is known of "
            "the cases that the flag misses rests on these charts, and a few more such cases could "
            "move the estimates."
        )
    if record.lost:
        found.append(
            f"There are about {record.lost:,} fewer verdicts than sampling_prob implies. They are "
            "taken as charts lost at random, given the surrogates and covariates. If you know "
            "which were requested, mark them with selected=."
        )
    if len(labels.surrogates) > 1 and record.accuracy:
        found.append(f"The accuracy shown is that of {labels.surrogates[0]}.")
    if "weights" in record.arguments:
        found.append(
            "The analysis weights are taken as known. They apply to every estimate here, and not "
            "to the counts."
        )
    if record.repeats and record.clusters is None:
        found.append(
            f"Row labels repeat on {record.repeats:,} rows, which are taken as "
            "independent. If a patient has several rows, as after a merge, the intervals are too "
            "narrow: name the patient with groups=."
        )
    return found


def level_table(record: Record, levels: Sequence[Level] | None = None) -> list[Table]:
    levels = record.levels if levels is None else levels
    if not levels:
        return []
    index = pd.MultiIndex.from_tuples([(term, level or "1") for term, level, *_ in levels])
    frame = pd.DataFrame([row[2:] for row in levels], index, ["rows", "reviewed", "cases"])
    if not record.is_binary:
        frame = frame.drop(columns="cases")
    return [Table(frame, "Reviewed charts by level", dict.fromkeys(frame, "count"))]
