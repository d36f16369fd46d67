"""Analyse the bundled data: ``python -m statsmodels_surrogate``."""

from . import SurrogateLogit, datasets


def main() -> None:
    """Print odds ratios for measured obesity, from self-report and 400 measurements."""
    cohort = datasets.load_nhanes(reviewed=400)
    formula = "obese ~ age + female + vigorous_recreation + arthritis"
    results = SurrogateLogit.from_formula(formula, cohort, surrogate="says_obese").fit()
    print(results.summary(exponentiate=True))


if __name__ == "__main__":
    main()
