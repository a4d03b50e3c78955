"""What other recorders and newer kernels write, and what other readers need."""

import struct

import pytest
from counting import need_event
from perfdata import FEATURE, Recording, padded, record, traced, words


def pipe_records(stream):
    at = 16
    while at < len(stream):
        kind, _, size = struct.unpack_from("<IHH", stream, at)
        yield kind, stream[at + 8 : at + size]
        at += size


def test_a_pipe_has_only_features_that_mean_the_same_to_every_perf(box):
    stream = box.record("-o", "-", "true", text=False).stdout
    features = [body for kind, body in pipe_records(stream) if kind == FEATURE]
    assert features and all(struct.unpack_from("<Q", body)[0] < 32 and len(body) > 8 for body in features)
    (box / "stream").write_bytes(stream)
    assert "hostname" in box.shell("perf report --header-only -i - <stream").stdout


def with_many_ids(count):
    """A file of two events, each with `count` ids more, and a sample for every hundredth of those and the last."""
    made = Recording("first", "second")
    made.comm(1, "busy")
    ids = [range(1000 + 10**6 * event, 1000 + 10**6 * event + count) for event in range(2)]
    sampled = [id for own in ids for id in (*own[::100], own[-1])]
    for id in sampled:
        made.sample(1, 0x1000, event=id - 1)
    file = bytearray(made.as_file())
    attr_size, attrs_at = struct.unpack_from("<2Q", file, 16)
    for event, own in enumerate(ids):
        struct.pack_into("<2Q", file, attrs_at + (event + 1) * attr_size - 16, len(file), 8 * (count + 1))
        file += words(event + 1, *own)
    return file, len(sampled) // 2


@pytest.mark.parametrize("count", [8170, 8171, 20000])
def test_a_pipe_keeps_every_id(box, count):
    file, samples = with_many_ids(count)
    (box / "perf.data").write_bytes(file)
    box.shell("mprof inject -i perf.data -o - >stream; mprof inject -o copy <stream")
    for name in ("stream", "copy"):
        assert [(event["name"], event["samples"]) for event in box.events("-i", name)] == [("first", samples), ("second", samples)]
    assert box.shell("perf script -G -F event -i - <stream").stdout.split() == ["first:"] * samples + ["second:"] * samples


@pytest.mark.parametrize("recorder", ["perf", "older perf", "simpleperf"])
def test_each_form_of_a_tracing_data_record(box, recorder):
    made = traced('"n=%lu", REC->n', 1, 2)
    data = padded(made.features.pop(1))
    length = struct.pack("<I", len(data))
    made.records.insert(0, {"perf": record(66, padded(length)) + data, "older perf": record(66, length) + data,
                            "simpleperf": record(66, length + data + bytes(4))}[recorder])
    made.save(box)
    assert box.mprof("script", "-F", "trace").stdout.split() == ["n=1", "n=2"]


def test_a_format_with_an_unknown_helper_shows_the_fields(box):
    traced('"%s", __print_from_the_future(REC->n)', 42).save(box)
    assert box.mprof("script", "-F", "trace").stdout.split() == ["n=0x2a"]


def test_the_fields_of_write(box):
    """Newer kernels add the bytes, printed with a macro that libtraceevent may lack."""
    need_event(box, "syscalls:sys_enter_write")
    box.record("-e", "syscalls:sys_enter_write", "echo", "hello")
    fields = box.mprof("script", "-G", "-F", "trace").stdout.strip()
    assert fields.startswith("fd: 0x00000001, buf: 0x") and fields.endswith(", count: 0x00000006")
