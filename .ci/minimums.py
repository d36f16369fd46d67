"""Print each minimum version that setup.cfg declares, as a pip constraint."""

import re
from configparser import ConfigParser
from pathlib import Path

config = ConfigParser()
config.read(Path(__file__).parents[1] / "setup.cfg", encoding="utf-8")
required = config["options"]["install_requires"].split()
optional = " ".join(config["options.extras_require"].values()).split()

pins = set()
for requirement in required + optional:
    # A constraint may not name extras, as dask[array] does.
    if match := re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        pins.add(f"{match[1]}=={match[2]}")
    elif requirement in required or not re.fullmatch(r"[\w.-]+(<[\d.]+)?", requirement):
        raise SystemExit(f"setup.cfg: write {requirement!r} as name>=version, so that CI pins it.")
print(*sorted(pins), sep="\n")
