"""The plots. matplotlib is imported only when one is drawn."""

from .forest_plot import forest, subgroups
from .power import power_curve
from .volcano_plot import volcano

__all__ = ["forest", "power_curve", "subgroups", "volcano"]
