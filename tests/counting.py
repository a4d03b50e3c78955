"""What the tests of events and targets share."""

import json
import re

import pytest


def counters(text):
    """The output of `stat --json`, by event."""
    return {counter["event"]: counter for counter in json.loads(text.splitlines()[-1])["counters"]}


def stat(box, *argv, **options):
    """The counts by event, less the :u that an ordinary user's have."""
    found = counters(box.mprof("stat", "--json", *argv, **options).stderr)
    return {re.sub(r":u$", "", name): counter["value"] for name, counter in found.items()}


def address(box, program, symbol):
    """As nm prints it: hexadecimal, without 0x."""
    return re.search(rf"(\w+) \w {symbol}\n", box.run("nm", program).stdout)[1]


def need_event(box, event):
    done = box.mprof("stat", "-e", event, "true", status=None)
    if done.returncode or "<not" in done.stderr:
        pytest.skip(f"{event} cannot be counted here")
