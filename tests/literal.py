"""The formulas written out slowly, sharing no code with the package."""

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, ndtri

PRIOR_SCALE = 2.5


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


def tilt(y, x, prob, m, j, sandwich_weight, other_variance):
    """Coefficient j's estimate and 95% limits from the tilt alone, summing over every row."""
    seen = ~np.isnan(y)
    pilot = logistic(x, np.where(seen, y, m))
    mu, v = expit(x @ pilot), m * (1 - m)
    inverse = np.linalg.inv(x.T @ (x * (mu * (1 - mu))[:, None]))
    u = x @ inverse[j]
    g = u / prob
    g *= np.sqrt(np.sum(g**2 * v * prob) / np.sum(g**4 * v * prob))

    def tilted(t):
        return expit(np.log(m / (1 - m)) + t * g)

    def loglike(t):
        return np.sum(np.log(np.where(y == 1, tilted(t), 1 - tilted(t))[seen]))

    def contrast(t):
        def equation(delta):
            return u @ (tilted(t) - expit(x @ pilot + delta * u / inverse[j, j]))

        return pilot[j] + brentq(equation, -50, 50)

    def moments(t):
        fitted, squares = tilted(t)[seen], g[seen] ** 2
        residual = y[seen] - fitted
        return g[seen] @ residual, squares @ (fitted * (1 - fitted)), squares @ residual**2

    mode = minimize_scalar(lambda t: np.log1p((t / PRIOR_SCALE) ** 2) - loglike(t), (-1, 1)).x
    best = minimize_scalar(lambda t: -loglike(t), (-1, 1))
    _, expected, observed = moments(mode)
    # The exposure is taken to move the flag by 1.5 logits or more.
    df = 2 * (u**2 @ ((m - mu) ** 2 + v / prob)) ** 2 / (u**4 @ (v * (1 - 3 * v) / prob**3))
    floor = 1 + min(u**2 @ (m - mu) ** 2 / (u**2 @ v), 1) * 3 / (3 + df)
    phi = max(sandwich_weight * observed / expected + 1 - sandwich_weight, floor)

    def excess(t):
        score, information, _ = moments(t)
        return min(score**2 / information, 2 * (-best.fun - loglike(t))) / phi - ndtri(0.975) ** 2

    estimate = contrast(mode)
    other = ndtri(0.975) ** 2 * (u**2 @ (m - mu) ** 2 + other_variance)
    ends = [contrast(brentq(excess, best.x, best.x + far)) for far in (-15, 15)]
    below, above = np.sqrt((np.array(ends) - estimate) ** 2 + other)
    return estimate, estimate - below, estimate + above
