"""Write the saved results that every later release must still open.

Run it once for each new format: ``python tests/tools/make_fixture.py``. The files of earlier
formats stay as they are.
"""

import json
import sys
from pathlib import Path

import numpy as np

from statsmodels_surrogate import SurrogateLogit, datasets
from statsmodels_surrogate._saving import FORMAT

FOLDER = Path(__file__).parents[1] / "fixtures"
FORMULA = "y ~ C(site, Treatment('west')) + bs(x1, df=3) + np.tanh(center(x2)) + I(x3 > x3.mean())"


def main():
    numbers = FOLDER / f"format{FORMAT}.json"
    if numbers.exists():
        sys.exit(f"{numbers} exists. Files of a released format must not be rewritten.")
    data = datasets.simulate(500, 3, 150, effects=[0.8, -0.5], seed=0).data
    data = data.assign(site=np.resize(["east", "north", "west"], 500), patient=data.index // 2)
    data.loc[0, "x2"] = np.nan
    data = data.rename(index="row{}".format)
    model = SurrogateLogit.from_formula(FORMULA, data, "flag", sampling="flag", groups="patient")
    results = model.fit()
    new = data[["site", "x1", "x2", "x3"]][1:4].to_dict("list")
    frozen = {
        "params": results.params.to_dict(),
        "predict_params": results.predict_params.tolist(),
        "cov": results.cov_params().to_numpy().tolist(),
        "counts": [results.nobs, results.nobs_reviewed],
        "new": new,
        "predicted": results.predict(new).tolist(),
    }
    FOLDER.mkdir(exist_ok=True)
    results.save(FOLDER / f"format{FORMAT}_with_data.pickle")
    results.save(FOLDER / f"format{FORMAT}_without_data.pickle", remove_data=True)
    numbers.write_text(json.dumps(frozen, indent=1) + "\n")


if __name__ == "__main__":
    main()
