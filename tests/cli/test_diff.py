"""mprof diff: planted changes are found, and unchanged work raises no alarm."""

import json
import random
import re

import pytest
from synthetic import MILLISECOND, Library

NAMES = ["parse", "sort", "emit", "parse.isra.0", "parse.cold", "particle.parts", *(f"small{n}" for n in range(100))]


@pytest.fixture(scope="module")
def library(shared_box):
    return Library(shared_box, NAMES)


def compare(box, *argv):
    result = json.loads(box.mprof("diff", "--json", *(argv or ("old", "new"))).stdout)
    return result | {"rows": {row["sym"]: row for row in result["rows"]}}


def marked(result):
    return {name for name, row in result["rows"].items() if row["significant"]}


def poisson(generator, mean):
    count, time = 0, generator.expovariate(1)
    while time < mean:
        count, time = count + 1, time + generator.expovariate(1)
    return count


def test_one_slowdown_leaves_the_others_unchanged(library):
    library.record("old", {"parse": 300, "sort": 500, "emit": 200})
    library.record("new", {"parse": 900, "sort": 490, "small0": 3})
    result = compare(library.box)
    assert list(result["rows"]) == ["parse", "emit", "sort", "small0"]
    assert result["rows"]["parse"] == {"sym": "parse", "old_period": 300 * MILLISECOND, "old_samples": 300,
                                       "new_period": 900 * MILLISECOND, "new_samples": 900, "significant": True}
    assert marked(result) == {"parse", "emit"}
    assert (result["old_samples"], result["new_samples"], result["significant"]) == (1000, 1393, True)

    text = library.box.mprof("diff", "old", "new", "--percent-limit", "1").stdout
    assert "# In all: +393.0 ms (+39.3%), slower. Rows beyond sampling noise: 2 of 4.\n" in text
    assert text.endswith("#     Old       New     Change   Overall  Verdict  Function\n"
                         " 300.0 ms  900.0 ms  +600.0 ms   +60.00%  slower   parse\n"
                         " 200.0 ms    0.0 ms  -200.0 ms   -20.00%  faster   emit\n"
                         " 500.0 ms  490.0 ms   -10.0 ms    -1.00%           sort\n")


@pytest.mark.parametrize("new_rate", [1, 10])
def test_sampling_noise_is_rarely_marked_and_a_planted_change_always(library, new_rate):
    generator, false_alarms = random.Random(new_rate), 0
    for _ in range(20):
        for name, rate, planted in (("old", 1, 100), ("new", new_rate, 250)):
            means = {f"small{n}": 100 / (n + 1) for n in range(100)} | {"parse": planted}
            library.record(name, {key: poisson(generator, mean * rate) for key, mean in means.items()},
                           period=MILLISECOND // rate)
        found = marked(compare(library.box))
        assert "parse" in found
        false_alarms += len(found) - 1
    assert false_alarms <= 1


def test_more_rows_need_more_evidence(library):
    for others, expected in (({}, {"parse"}), ({f"small{n}": 1 for n in range(100)}, set())):
        library.record("old", {"parse": 100} | others)
        library.record("new", {"parse": 155} | others)
        assert marked(compare(library.box)) == expected


@pytest.mark.parametrize("count, too_little, enough", [(100, 160, 165), (1000, 1175, 1185), (10000, 10500, 10600)])
def test_the_manual_states_the_sensitivity(library, count, too_little, enough):
    others = {f"small{n}": 1 for n in range(99)}
    library.record("old", {"parse": count, "sort": count} | others)
    library.record("new", {"parse": enough, "sort": too_little} | others)
    assert marked(compare(library.box)) == {"parse"}


def test_one_long_period_is_not_many_samples(library):
    library.record("old", {"parse": [1] * 1000 + [5000]})
    library.record("new", {"parse": [1] * 1000 + [5000, 5000]})
    assert not marked(compare(library.box))


def test_names_match_across_builds_paths_and_clones(library):
    other = Library(library.box, NAMES[::-1], "libnext.so")
    library.record("old", {"parse": 300, "particle.parts": 5}, comm="before")
    other.record("new", {"parse.isra.0": 280, "parse.cold": 20, "particle.parts": 5}, comm="after")
    rows = compare(library.box)["rows"]
    assert {name: (row["old_samples"], row["new_samples"]) for name, row in rows.items()} == {
        "parse": (300, 300), "particle.parts": (5, 5)}
    by_binary = json.loads(library.box.mprof("diff", "--json", "-s", "dso", "old", "new").stdout)["rows"]
    assert {(row["dso"], row["new_samples"]) for row in by_binary} == {("libwork.so", 0), ("libnext.so", 305)}


def test_addresses_are_compared_only_within_one_build(box):
    for name, names in (("old", ["parse", "sort"]), ("new", ["emit", "emit2", "parse", "sort"])):
        (box / name).mkdir()
        stripped = Library(box, names, f"{name}/libwork.so")
        box.run("strip", stripped.path)
        stripped.record(f"{name}.data", {"parse": 200, "sort": 200})
    result = compare(box, "old.data", "new.data")
    assert list(result["rows"]) == ["[libwork.so]"] and not marked(result)
    assert all("+0x" in name for name in compare(box, "old.data", "old.data")["rows"])


@pytest.mark.parametrize("new, limit, complaint", [
    ({"parse": 400, "sort": 800}, "19.9", "parse grew by 20.0% of the old total; the limit is 19.9%"),
    ({"parse": 400, "sort": 800}, "20%", None),
    ({"parse": 400, "sort": 300}, "5", "parse grew"),
    ({"parse": 220, "sort": 820}, "0", None),
    ({"parse": 20, "sort": 100}, "0", None),
    ({"parse": 200, "sort": 800} | {f"small{n}": 4 for n in range(100)}, "5", "the total grew by 40.0%"),
])
def test_fail_over(library, new, limit, complaint):
    library.record("old", {"parse": 200, "sort": 800})
    library.record("new", new)
    done = library.box.mprof("diff", "--fail-over", limit, "old", "new", status=int(bool(complaint)))
    assert "parse" in done.stdout
    assert complaint in done.stderr if complaint else not done.stderr


def test_filters_apply_to_both(library):
    library.record("old", {("emit", "parse"): 10, ("sort", "parse"): 100})
    library.record("new", {("emit", "parse"): 30, ("sort", "parse"): 100})
    row = compare(library.box, "old", "new", "--focus", "emit")["rows"]["parse"]
    assert (row["old_samples"], row["new_samples"]) == (10, 30)


@pytest.mark.parametrize("argv, status, message", [
    ("old cycles", 1, "cannot compare cpu-clock in old with cycles in cycles\n.*same -e"),
    ("old cycles -e cpu-clock", 2, "cycles: unknown event 'cpu-clock'"),
    ("old empty", 1, "empty has no samples"),
    ("old old -c nobody", 1, "filters apply to both"),
    ("old absent", 1, "absent"),
    ("old old old", 2, "two recordings"),
    ("- -", 2, "only one"),
    ("old old --fail-over lots", 2, "needs a number"),
])
def test_refusals(library, argv, status, message):
    library.record("old", {"parse": 5})
    library.record("cycles", {"parse": 5}, event="cycles")
    library.record("empty", {})
    done = library.box.mprof("diff", *argv.split(), status=status)
    assert re.search(message, done.stderr) and not done.stdout


def test_real_recordings_at_different_rates(box):
    box.compile("chain.c")
    box.compile("chain.c", "-O1", output="rebuilt")
    box.record("./chain", 200)
    box.record("-e", "task-clock", "-F", 3000, "./rebuilt", 200)
    # The filter leaves out [unsampled], which grows by any time that the host takes from this machine.
    gate = ("diff", "--fail-over", 40, "-S", "hot,warm")
    box.mprof(*gate)
    box.record("./chain", 600)
    assert "hot grew by" in box.mprof(*gate, status=1).stderr


@pytest.mark.parametrize("option", ["-S", "-d", "--focus"])
def test_a_filter_that_matches_nothing_does_not_pass_the_gate(library, option):
    for name in ("old", "new"):
        library.record(name, {"parse": 200})
    assert "no samples to compare" in library.box.mprof("diff", "--fail-over", 1, option, "nosuch", "old", "new", status=1).stderr
