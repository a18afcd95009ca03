"""`bayesian_pca` beside scikit-learn's FactorAnalysis on 100,000 x 100, with 10 true components."""

from functools import partial

import numpy as np
from sklearn.decomposition import FactorAnalysis
from threadpoolctl import threadpool_limits
from timing import best_seconds

from potdenoise.bayesian import bayesian_pca
from potdenoise.cores import available_cores

ROWS, COLUMNS, COMPONENTS, OFFERED = 100_000, 100, 10, 20


def main() -> None:
    rng = np.random.default_rng(0)
    variances = rng.uniform(0.05, 0.5, COLUMNS)
    data = rng.normal(size=(ROWS, COMPONENTS)) @ rng.normal(0, 0.3, (COMPONENTS, COLUMNS))
    data += rng.normal(size=data.shape) * np.sqrt(variances)
    with threadpool_limits(available_cores()):
        fit = bayesian_pca(data, OFFERED)
        ours = best_seconds(partial(bayesian_pca, data, OFFERED))
        # The peer is told the true number, which is its fastest case.
        peer = FactorAnalysis(COMPONENTS)
        theirs = best_seconds(partial(peer.fit, data), repeats=2)
    for name, seconds, found in (
        (f"bayesian_pca, {fit.n_components} of {OFFERED} kept", ours, 1 / fit.noise_precision),
        (f"FactorAnalysis, told {COMPONENTS}", theirs, peer.noise_variance_),
    ):
        print(f"{name}: {seconds:.3f} s, noise within {np.abs(found / variances - 1).mean():.2%}")
    print(f"bayesian_pca is {theirs / ours:.1f} times as fast.")


if __name__ == "__main__":
    main()
