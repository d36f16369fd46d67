"""Long simulations. Each writes the tables that the manual shows."""

import os

# Replicates run one to a core. The benchmark, which needs every core, lives outside this package.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
