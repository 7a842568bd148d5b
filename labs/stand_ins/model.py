"""Serve the extractive model's decisions as chat completions on a free loopback port, and print the base URL."""

import argparse

from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import serve

if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m labs.stand_ins.model", description=__doc__).parse_args()
    serve(extractive_brain)
