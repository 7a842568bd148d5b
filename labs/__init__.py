"""Experiments on real processes. They are run from a checkout, and are not installed."""

from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"
BRIEFS = Path(__file__).parent / "briefs"
