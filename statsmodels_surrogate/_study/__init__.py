"""The checked data of one analysis. Nothing here fits anything."""
