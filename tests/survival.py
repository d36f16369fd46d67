"""A drug-safety cohort with times to an event, for the tests and studies of Cox's model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from statsmodels_surrogate import SurrogatePHReg

YEARS = 5.01


@dataclass
class Cohort:
    """``true_time`` and ``true_event`` are on every row, ``time`` and ``event`` on the charts."""

    data: pd.DataFrame
    formula: str
    effect: float
    untreated: np.ndarray  # each row's hazard without the drug
    dates: bool

    @classmethod
    def draw(
        cls,
        rng,
        rows=10_000,
        covariates=6,
        charts=400,
        share=0.3,
        effect=0.4,
        misfire=1.0,
        rate=0.05,
        dates=True,
        sites=1,
        late=False,
    ):
        """Half of the charts are flagged. Sites differ in their hazards and their prescribing."""
        data = pd.DataFrame(rng.uniform(-1.7, 1.7, (rows, covariates))).add_prefix("x")
        formula = "time ~ drug + " + " + ".join(data)
        site = rng.integers(sites, size=rows)
        level = np.linspace(-1, 1, sites)[site] * (sites > 1)
        chance = expit(logit(share) + 0.5 * data["x0"] - 0.3 * data["x1"] + 2.5 * level)
        data["drug"] = 1 * (rng.random(rows) < chance)
        untreated = rate * np.exp(0.5 * data["x0"].to_numpy() + 0.5 * level)
        entry = rng.uniform(0, 3, rows) * late
        onset = entry + rng.exponential(1 / (untreated * np.exp(effect * data["drug"])))
        end = np.minimum(entry + 0.01 + rng.exponential(8, rows), YEARS)
        true_code = np.where(rng.random(rows) < 0.85, onset + rng.exponential(0.4, rows), np.inf)
        false_code = entry + rng.exponential(1 / (0.012 * np.exp(misfire * data["drug"])))
        data["true_time"] = np.minimum(onset, end)
        data["true_event"] = 1.0 * (onset < end)
        if dates:
            code = np.minimum(true_code, false_code)
            data["flag"] = 1.0 * (code < end)
            data["flag_time"] = np.minimum(code, end)
        else:  # everyone's exit is known, and what is in doubt is its cause
            caught = np.where(onset < end, np.isfinite(true_code), false_code < end)
            data["flag"] = 1.0 * caught
            data["flag_time"] = data["true_time"]
        read = np.zeros(rows, bool)
        for value in 0, 1:
            read[rng.choice(np.flatnonzero(data["flag"] == value), charts // 2, False)] = True
        data["event"] = data["true_event"].where(read)
        data["time"] = data["true_time"].where(read | (not dates))
        if sites > 1:
            data["strata"] = site
        if late:
            data["entry"] = entry
        return cls(data, formula, effect, untreated, dates)

    def options(self):
        return {name: name for name in ("entry", "strata") if name in self.data}

    def model(self, data=None, formula=None, **options):
        coded = {"surrogate_time": "flag_time"} if self.dates else {}
        options = {"status": "event"} | coded | self.options() | options
        data = self.data if data is None else data
        return SurrogatePHReg.from_formula(formula or self.formula, data, "flag", **options)

    def coded_log_ratio(self):
        data = self.data.assign(time=self.data["flag_time"], event=self.data["flag"])
        everyone = np.ones(len(data))
        return self.model(data, surrogate_time=None, selected=everyone).fit(disp=0).params["drug"]

    def risks(self, time):
        """The true risks were nobody, and were everybody, given the drug."""
        hazards = np.outer([1, np.exp(self.effect)], self.untreated)
        return (1 - np.exp(-hazards * time)).mean(axis=1)
