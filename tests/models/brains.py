"""Pieces of the brains that the tests give the model stand-in."""

import json

from labs.stand_ins.brain import extractive_brain


def in_section(body):
    return "your_section" in json.loads(body["messages"][1]["content"])


def first(replies, when=lambda body: True, then=extractive_brain):
    replies = list(replies)
    return lambda body: replies.pop(0) if replies and when(body) else then(body)
