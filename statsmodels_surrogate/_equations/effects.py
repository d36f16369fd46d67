"""What a coefficient measures, in the words that a paper would use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effect:
    key: str  # names the column of ratios in a frame, and the effect in a saved file
    name: str
    abbreviation: str
    is_ratio: bool = True  # if so, a coefficient is its logarithm

    @property
    def columns(self) -> list[str]:
        """A frame's columns for the effect and its limits, on the scale that is published."""
        if not self.is_ratio:
            return ["coef", "ci_lower", "ci_upper"]
        prefix = self.abbreviation.lower()
        return [self.key, f"{prefix}_lower", f"{prefix}_upper"]


ODDS_RATIO = Effect("odds_ratio", "Odds ratio", "OR")
RISK_RATIO = Effect("risk_ratio", "Risk ratio", "RR")
RATE_RATIO = Effect("rate_ratio", "Rate ratio", "IRR")
MEAN_RATIO = Effect("mean_ratio", "Ratio of means", "RoM")
HAZARD_RATIO = Effect("hazard_ratio", "Hazard ratio", "HR")
RISK_DIFFERENCE = Effect("risk_difference", "Risk difference", "RD", is_ratio=False)
MEAN_DIFFERENCE = Effect("mean_difference", "Mean difference", "MD", is_ratio=False)
RATIOS = ODDS_RATIO, RISK_RATIO, RATE_RATIO, MEAN_RATIO, HAZARD_RATIO
EFFECTS = {effect.key: effect for effect in (*RATIOS, RISK_DIFFERENCE, MEAN_DIFFERENCE)}
