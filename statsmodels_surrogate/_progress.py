"""A progress bar that appears only on long fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ._matrix.design_matrix import on_pass

DELAY = 3.0  # seconds
FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"


@contextmanager
def progress(show: bool) -> Iterator[Callable[[str, float], None]]:
    """Yield ``stage(name, end)``, where ``end`` is the share of the work done once it is over."""
    if not show:
        yield lambda name, end: None
        return
    with tqdm(total=1.0, delay=DELAY, leave=False, miniters=0, bar_format=FORMAT) as bar:
        goal = 0.0

        def stage(name: str, end: float) -> None:
            nonlocal goal
            bar.set_description_str(name, refresh=False)
            bar.update(goal - bar.n)
            goal = end

        # The number of passes is not known, so each covers a share of what is left of its stage.
        token = on_pass.set(lambda: bar.update((goal - bar.n) / 8))
        try:
            yield stage
        finally:
            on_pass.reset(token)
