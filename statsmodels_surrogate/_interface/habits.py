"""Members of statsmodels' classes that have no meaning here, each with what to use."""

from fnmatch import fnmatchcase
from typing import Any


class UndefinedError(NotImplementedError, AttributeError):
    """Also an AttributeError, so that code which probes with ``getattr`` moves on."""


PSEUDO_LIKELIHOOD = (
    "the fit uses a pseudo-likelihood, whose value says nothing about fit. Compare models with "
    "wald_test or wald_test_terms."
)
#: Patterns of names, and the reason.
ADVICE = {
    "compare_*_test lrtest lr_test anova score_test *deviance pearson_chi2 pseudo_rsquared "
    "rsquared* info_criteria bic_llf llf_scaled loglikeobs": PSEUDO_LIKELIHOOD,
    "resid resid_* *_residuals plot_added_variable": (
        "most rows have no outcome, and the reviewed ones need not be typical. To check the "
        "model's form, add a spline such as bs(age, df=4), or an interaction, and use "
        "wald_test_terms."
    ),
    "get_influence get_hat_matrix_diag outlier_test": (
        "the usual measures ignore the review weights. An estimate that rests on a few charts is "
        "marked in summary(), and review_summary() counts the charts in each level."
    ),
    "pred_table": (
        "most rows have no outcome, and the reviewed ones need not be typical. For the flag "
        "against the charts, use surrogate_accuracy()."
    ),
    "get_robustcov_results": "standard errors are always robust. For clusters, use groups=.",
    "fit_regularized": (
        "fit() already copes with more covariates than charts, and its tests stay valid. For "
        "shrunken coefficients, use results.predict_params or results.predict(shrunk=True)."
    ),
    "fit_constrained": (
        "to fix a coefficient, move its term into offset=. To test a constraint, use wald_test."
    ),
    "fittedvalues mu": "use the results' predict().",
    "decorrelated_score_test": (
        "these tests are for a single fit of SurrogateLogit. Use those of summary()."
    ),
}


def advise(instance: Any, name: str) -> Any:
    """A class's ``__getattr__``. It is reached only for names that the class lacks.

    A class may add advice of its own, as ``_advice``.
    """
    for patterns, reason in (getattr(type(instance), "_advice", {}) | ADVICE).items():
        if name[:1] != "_" and any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            raise UndefinedError(f"{name} is not defined: {reason}")
    # Raises the usual error, or that of a property which failed.
    return object.__getattribute__(instance, name)
