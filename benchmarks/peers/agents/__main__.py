"""One attempt of one agent, in a process of its own."""

import sys

from benchmarks.peers.agents import load

agent, run = sys.argv[1:]
load(agent)(run)
