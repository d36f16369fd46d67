"""The statistics: arrays in, frozen dataclasses out. No pandas, patsy or statsmodels here."""
