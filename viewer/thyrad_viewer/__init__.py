"""The nodule cards, the pages and the OHIF extension, as static files."""

from pathlib import Path

STATIC = Path(__file__).parent / "static"
