"""The score equation of Cox's partial likelihood, with Breslow's rule for ties.

The design matrix ends in a hidden constant, which stands for the level of the baseline hazard.
With it the equation has the shape of a Poisson regression's, so the covariance and the intervals
of the other models serve unchanged.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from .._matrix.design_matrix import DesignMatrix
from .._numerics.quasi_newton import minimise
from .._study.study import Study
from .._typing import Array
from . import effects
from .cox_baseline import Baseline
from .cox_bins import Bins, Loadings
from .cox_spells import Exits, Spells, follow_up_of, mixed
from .equation import Pilot, Subsample
from .families import POISSON, Family
from .glm import EXACT_TOL, PILOT_TOL
from .regression import TINY_RIDGE


@dataclass(frozen=True, kw_only=True)
class CoxPilot(Pilot):
    """With D the events and xbar their mean z, H = [[I + D xbar xbar', D xbar], [D xbar', D]].

    I is Cox's information, whose inverse is therefore the slopes' block of that of H.
    """

    bins: Bins
    exits: Exits | None
    drifts: bool  # whether the risk sets can differ much, by stratum or by late entry

    @property
    def baseline(self) -> Baseline:
        return self.bins.baseline

    @cached_property
    def _bin_of_row(self) -> Array:
        """Where each row's event would fall."""
        line = self.baseline.spells.line
        stops = line.verified[None] if self.exits is None else self.exits.with_event
        return self.bins.of_position[stops[len(stops) // 2]]

    def jump(self) -> Array | None:
        """An event adds 1 to M, and also takes away the events expected after it."""
        if self.exits is None:
            return None
        before = np.cumsum(self.baseline.hazard)
        spared = before[self.exits.without].mean(axis=0) - before[self.exits.with_event].mean(
            axis=0
        )
        return 1 + self.baseline.relative * np.maximum(spared, 0)

    def timing_variance(self, study: Study, imputed: Array) -> Array | None:
        """The variance of exp(eta) Lambda(T) about its imputation, from the charts' own errors.

        Within each cell of the flag by the verdict, it is taken to grow as exp(2 eta).
        """
        if self.exits is None:
            return None
        baseline = self.baseline
        cumulative = np.cumsum(baseline.hazard)
        squares = baseline.relative**2
        rows = study.rows
        side = 1 * study.flagged if study.surrogates.flags else np.zeros(len(imputed), int)
        variance = np.zeros(len(imputed))
        for verdict, stops in enumerate([self.exits.without, self.exits.with_event]):
            charts = rows[study.verdicts == verdict]
            error = cumulative[baseline.spells.line.verified[charts]]
            error -= cumulative[stops[:, charts]].mean(axis=0)
            found = np.bincount(side[charts], squares[charts] * error**2, 2)
            sizes = np.bincount(side[charts], squares[charts], 2)
            rate = found / np.where(sizes > 0, sizes, 1)
            variance += (imputed if verdict else 1 - imputed) * rate[side] * squares
        return variance

    def drift(self, rows: Array, directions: Array) -> Array | None:
        """Return (xbar(t) - xbar)'d, at the time and in the stratum of each row's event."""
        if not self.drifts:
            return None
        by_bin = np.vstack([table.means @ directions.T for table in self.bins.tables()])
        return by_bin[self._bin_of_row[rows]]

    def drift_sums(self, weights: Array) -> Array:
        sums = super().drift_sums(weights)
        if self.drifts:
            by_bin = np.array([np.bincount(self._bin_of_row, w, self.bins.count) for w in weights])
            sums += sum(by_bin[:, table.bins] @ table.means for table in self.bins.tables())
        return sums

    def outer_products(self, exog: DesignMatrix, weights: Array) -> Array:
        products = exog.gram(weights, exact=self.drifts)
        if not self.drifts:
            return products
        shape = self.bins.count, exog.n
        members = sparse.csr_array((weights, (self._bin_of_row, np.arange(exog.n))), shape)
        for table in self.bins.tables():
            cross = exog.column_sums(members[table.bins]).T @ table.means
            products += (members[table.bins].sum(axis=1) * table.means.T) @ table.means
            products -= cross + cross.T
        return products


@dataclass(frozen=True, kw_only=True)
class CoxScores:
    """Row i contributes w times the integral of [z - xbar(t) + xbar] dM(t).

    That is Cox's score residual psi, plus xbar times the martingale residual M. Both are linear
    in a row's spells, so mixing those gives h + R (psi - h) / pi.
    """

    study: Study
    bins: Bins
    spells: Spells

    @cached_property
    def martingale(self) -> Array:
        """Return w M."""
        return self.bins.baseline.residuals(self.spells, np.ones(self.spells.line.size))

    def total(self) -> Array:
        baseline = self.bins.baseline
        steps = baseline.residual_steps(self.spells)
        psi = self.study.exog.column_sums(self.martingale - baseline.mean_weights(steps))
        psi -= psi[-1] * self.bins.centre  # events with no risk set are centred at xbar
        return psi + self.bins.centre * self.martingale.sum()

    def times(self, factor: Array) -> CoxScores:
        """Each row's contribution multiplied by a number of its own."""
        spells = self.spells
        factor = factor[spells.rows]
        scaled = replace(spells, share=factor * spells.share, events=factor * spells.events)
        return replace(self, spells=scaled)

    def meat(self, subsample: Subsample) -> Array:
        exog = self.study.exog
        meat = exog.gram(self.martingale**2, exact=_needs_digits(self.study))
        for table in self.bins.tables():
            loadings, values = self._loadings.on(table)
            cross = exog.column_sums(loadings @ _diagonal(self.martingale)).T @ values
            meat += values.T @ ((loadings @ loadings.T) @ values) - cross - cross.T
        return meat

    def by_cluster(self, codes: Array) -> Array:
        members = sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
        totals = self.study.exog.column_sums(members @ _diagonal(self.martingale))
        for table in self.bins.tables():
            loadings, values = self._loadings.on(table)
            totals -= (members @ loadings.T) @ values
        return totals

    @cached_property
    def _loadings(self) -> Loadings:
        spells = self.spells
        baseline = self.bins.baseline
        events = spells.events * baseline.weights[spells.rows]
        return self.bins.loadings(spells, events, -spells.share * baseline.risk[spells.rows])


@dataclass(frozen=True)
class Cox:
    """The equation sum w integral [x - xbar(t)] dN(t) = 0."""

    #: The times imputed for each verdict. One will do when a surrogate time spreads the rows out.
    quantiles: int = 1

    @property
    def family(self) -> Family:
        return POISSON

    def effect(self, study: Study) -> effects.Effect:
        return effects.HAZARD_RATIO

    def pilot(self, study: Study, expected: Array) -> CoxPilot:
        exits = Exits.of(study, self.quantiles)
        return _solve(study, mixed(study, exits, expected, 1.0), exits)

    def scores(self, study: Study, pilot: Pilot, imputed: Array, prob: Array) -> CoxScores:
        assert isinstance(pilot, CoxPilot)
        spells = mixed(study, pilot.exits, imputed, 1 / prob[study.rows])
        return CoxScores(study=study, bins=pilot.bins, spells=spells)

    def naive(self, study: Study, values: Array) -> tuple[Array, Array]:
        """As an analyst would run it: `PHReg`'s own errors, and robust ones with weights."""
        follow_up = follow_up_of(study)
        known = ~np.isnan(values)
        coded = replace(
            study,
            y=np.where(known, values, 0),
            weights=study.weights if known.all() else study.weighted(1.0 * known),
            follow_up=replace(follow_up, time=follow_up.recorded, surrogate_time=None),
        )
        fit = self.pilot(coded, coded.y)
        cov = fit.inverse
        if study.weights is not None:
            ones = np.ones(len(values))
            everyone = Subsample(study.exog, np.arange(len(ones)), ones)
            cov = cov @ self.scores(coded, fit, coded.y, ones).meat(everyone) @ cov
        scaling = study.exog.scaling
        return scaling.to_raw(fit.coef)[:-1], scaling.covariance_to_raw(cov)[:-1, :-1]


def _solve(study: Study, spells: Spells, exits: Exits | None) -> CoxPilot:
    """Minimise sum d(t) log S0(t) - sum w delta eta, whose gradient is sum w (mu - delta) z."""
    exog = study.exog
    weights = study.weighted(np.ones(exog.n))
    events = spells.event_sums(weights)
    has_events = events > 0
    observed = weights * spells.by_row(spells.events)
    curvature = observed.mean()
    ridge = TINY_RIDGE * curvature

    def baseline_at(eta: Array) -> Baseline:
        return Baseline(spells=spells, weights=weights, relative=POISSON.mean(eta), events=events)

    def evaluate(coef: Array) -> tuple[float, Array]:
        eta = exog.dot(coef)
        baseline = baseline_at(eta)
        loss = events[has_events] @ np.log(baseline.at_risk[has_events]) - observed @ eta
        gradient = exog.column_sums(weights * baseline.expected - observed)
        gradient[-1] = 0  # the baseline hazard absorbs the constant
        return loss + ridge * (coef @ coef) / 2, gradient + ridge * coef

    def linearised(coef: Array, converged: bool = True) -> CoxPilot:
        baseline = baseline_at(exog.dot(coef))
        information = exog.gram(weights * baseline.expected, exact=_needs_digits(study))
        centre = exog.column_sums(weights * baseline.expected) / events.sum()
        bins = Bins(exog=exog, baseline=baseline, centre=centre, exact=study.fully_reviewed)
        for table in bins.tables():  # xbar's variation over time and strata says nothing
            information -= (table.events * table.means.T) @ table.means
        information[np.diag_indices(exog.p)] += ridge
        return CoxPilot(
            coef=coef,
            mean=baseline.expected,
            information=information,
            inverse=np.linalg.inv(information),
            converged=converged,
            bins=bins,
            exits=exits,
            drifts=follow_up_of(study).has_uneven_risk_sets,
        )

    tol = EXACT_TOL if study.fully_reviewed else PILOT_TOL
    solution = minimise(
        evaluate,
        np.zeros(exog.p),
        preconditioner=exog.inverse_gram / curvature,
        inverse_hessian=lambda coef: linearised(coef).inverse,
        goal=tol**2 * events.sum(),
    )
    coef = solution.coef
    coef[-1] = 0
    return linearised(coef, solution.converged)


def _needs_digits(study: Study) -> bool:
    """Strata and late entry can absorb most of a covariate, so that two large sums cancel."""
    return study.fully_reviewed or follow_up_of(study).has_uneven_risk_sets


def _diagonal(values: Array) -> sparse.csc_array:
    positions = np.arange(len(values) + 1)
    return sparse.csc_array((values, positions[:-1], positions))
