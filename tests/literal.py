"""The formulas written out slowly, sharing no code with the package."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri


def standardise(x):
    """The first column is the constant."""
    return np.column_stack([x[:, 0], (x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)])


def logistic(x, y, ridge=0.0):
    beta = np.zeros(x.shape[1])
    for _ in range(50):
        mu = expit(x @ beta)
        hessian = x.T @ (x * (mu * (1 - mu))[:, None]) + ridge * np.eye(len(beta))
        beta += np.linalg.solve(hessian, x.T @ (y - mu) - ridge * beta)
    return beta


def lasso(x, y, weights, penalty):
    p, each = x.shape[1], np.r_[0, np.full(x.shape[1] - 1, penalty)]

    def objective(split):
        eta = x @ (split[:p] - split[p:])
        loss = np.average(np.logaddexp(0, eta) - y * eta, weights=weights)
        slope = x.T @ (weights * (expit(eta) - y)) / weights.sum()
        return loss + np.tile(each, 2) @ split, np.r_[slope + each, each - slope]

    options = {"ftol": 1e-15, "gtol": 1e-12}
    split = minimize(
        objective, np.zeros(2 * p), jac=True, bounds=[(0, None)] * 2 * p, options=options
    ).x
    return split[:p] - split[p:]


def score_test(y, x, prob, j, make_h, penalty=None, groups=None):
    """The four steps. ``make_h(z, r, mu)`` gives the columns of h."""
    z, seen = standardise(x), ~np.isnan(y)
    weights = 1 / prob[seen]
    if penalty is None:
        mean, size = np.average(y[seen], weights=weights), weights.sum() ** 2 / (weights**2).sum()
        penalty = 0.5 * np.sqrt(mean * (1 - mean) / size) * ndtri(1 - 0.25 / x.shape[1])
    beta = lasso(z[seen], y[seen], weights, penalty)
    beta[j] = 0
    mu = expit(z @ beta)
    root, others = np.sqrt(mu * (1 - mu)), np.delete(z, j, axis=1)
    r = z[:, j] - others @ np.linalg.lstsq(others * root[:, None], z[:, j] * root, rcond=None)[0]
    phi = np.where(seen, (y - mu) * r, 0)
    h = np.column_stack(make_h(z, r, mu))
    h = h - h.mean(axis=0)
    v = np.linalg.pinv(h.T @ h) @ (h.T @ (phi / prob))
    c = h @ v + seen * (phi - h @ v) / prob
    totals = c if groups is None else np.bincount(groups, c)
    return c.sum() / np.sqrt(totals @ totals)


def one_step(y, x, prob, m):
    """The estimate and its blended covariance, but for the imputation's own noise."""
    z, seen = standardise(x), ~np.isnan(y)
    pilot = logistic(z, np.where(seen, y, m))
    mu, v = expit(z @ pilot), m * (1 - m)
    u = z @ np.linalg.inv(z.T @ (z * (mu * (1 - mu))[:, None]))
    pseudo = np.where(seen, m + (y - m) / prob, m)
    sandwich = (pseudo - mu) ** 2 @ u**2
    model = ((m - mu) ** 2 + v / prob) @ u**2
    df = 2 * model**2 / (v * (1 - 3 * v) / prob**3 @ u**4)
    a = (df + 10) / (df + 20)
    sd = x[:, 1:].std(axis=0)
    return (pilot + (pseudo - mu) @ u)[1:] / sd, (a * sandwich + (1 - a) * model)[1:] / sd**2
