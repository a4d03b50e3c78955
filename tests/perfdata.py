"""Reads and writes perf.data bytes, independently of mprof, for tests that need exact files."""

import struct
from pathlib import Path

IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, RAW, BRANCH_STACK = 1, 2, 4, 16, 32, 128, 256, 1024, 2048
REGS_USER, STACK_USER, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
MMAP, LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2 = 1, 2, 3, 4, 5, 7, 9, 10
ATTR, BUILD_ID, ROUND, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = 64, 67, 68, 71, 80, 81, 83
KERNEL, USER, GUEST_KERNEL = 1, 2, 4
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
READ_RECORD, EXCLUDE_KERNEL = 8, 1 << 5
FIELDS = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(data):
    return data + bytes(-len(data) % 8)


def text(value):
    return padded((value if isinstance(value, bytes) else value.encode()) + b"\0")


def string(value):
    return struct.pack("<I", len(text(value))) + text(value)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Recording:
    """A recording under construction. Each record is a microsecond after the one before."""

    def __init__(self, *names, attr_size=128, fields=FIELDS, read_format=0, flags=0, period=1):
        self.names = names or ("cpu-clock",)
        self.attr_size, self.fields, self.read_format, self.flags = attr_size, fields, read_format, flags
        self.period = period
        self.records, self.time = [], 10**9
        self.features = {6: string("x86_64")}

    def _now(self, time=None):
        self.time += 1000
        return self.time if time is None else time

    def add(self, kind, body, misc=0, pid=0, time=None, event=0):
        trailer = struct.pack("<ii", pid, pid) + words(self._now(time), 0, event + 1)
        self.records.append(record(kind, body + trailer, misc))

    def comm(self, pid, name, tid=None, exec=False, time=None):
        self.add(COMM, struct.pack("<ii", pid, tid or pid) + text(name), 0x2000 * exec, pid, time)

    def fork(self, pid, parent, tid=None, kind=FORK):
        self.add(kind, struct.pack("<iiiiQ", pid, parent, tid or pid, parent, 0), pid=pid)

    def mmap(self, pid, start, size, path, offset=0, build_id="", misc=USER, time=None):
        raw = bytes.fromhex(build_id)
        body = struct.pack("<iiQQQI20sII", pid, pid, start, size, offset, len(raw), raw, 5, 2)
        self.add(MMAP2, body + text(str(path)), misc | (0x4000 if raw else 0), pid, time)

    def sample(self, pid, *chain, period=1, event=0, tid=None, cpu=0, misc=USER, time=None, counts=b"", after=b""):
        head = struct.pack("<QQii", event + 1, chain[0], pid, tid or pid) + words(self._now(time), cpu, period)
        context = CONTEXT_USER if misc == USER else CONTEXT_KERNEL
        self.records.append(record(SAMPLE, head + counts + words(len(chain) + 1, context, *chain) + after, misc))

    def read(self, pid, count, time=None):
        self.add(READ_RECORD, struct.pack("<iiQ", pid, pid, count), pid=pid, time=time)

    def round(self):
        self.records.append(record(ROUND))

    def _attr(self, name):
        kind, config = {"cpu-clock": (1, 0), "offcpu-time": (1, 10), "runqueue-time": (1, 10), "test:traced": (2, 7)}.get(name, (0, 0))
        attr = struct.pack("<IIQQQQQ", kind, self.attr_size, config, self.period, self.fields, self.read_format, 1 << 18 | self.flags)
        return attr.ljust(self.attr_size, b"\0")

    def _all_features(self):
        events = struct.pack("<II", len(self.names), self.attr_size)
        for index, name in enumerate(self.names):
            events += self._attr(name) + struct.pack("<I", 1) + string(name) + words(index + 1)
        return sorted((self.features | {12: events}).items())

    def as_pipe(self):
        attrs = [record(ATTR, self._attr(name) + words(index + 1)) for index, name in enumerate(self.names)]
        features = [record(FEATURE, words(number) + body) for number, body in self._all_features()]
        return b"".join([b"PERFILE2", words(16), *attrs, *features, *self.records])

    def as_file(self):
        count, data = len(self.names), b"".join(self.records)
        ids = words(*range(1, count + 1))
        attrs = b"".join(self._attr(name) + words(104 + 8 * index, 8) for index, name in enumerate(self.names))
        data_at, features = 104 + len(ids) + len(attrs), self._all_features()
        index, at = b"", data_at + len(data) + 16 * len(features)
        for _, body in features:
            index += words(at, len(body))
            at += len(body)
        head = b"PERFILE2" + words(104, self.attr_size + 16, 104 + len(ids), len(attrs), data_at, len(data), 0, 0)
        bits = sum(1 << number for number, _ in features).to_bytes(32, "little")
        return b"".join([head, bits, ids, attrs, data, index, *(body for _, body in features)])

    def save(self, box, name="perf.data"):
        (box / name).write_bytes(self.as_file())


def traced(printing, *values):
    """A recording of a tracepoint whose one field, `n`, takes these values."""
    field = "\tfield:{};\toffset:{};\tsize:{};\tsigned:0;\n".format
    described = ("name: traced\nID: 7\nformat:\n" + field("unsigned short common_type", 0, 2) + "\n"
                 + field("unsigned long n", 4, 8) + f"\nprint fmt: {printing}\n").encode()
    made = Recording("test:traced", fields=FIELDS | RAW)
    made.features[1] = b"".join([b"\x17\x08Dtracing0.6\0\0\x08", struct.pack("<I", 4096), b"header_page\0", words(0), b"header_event\0",
                                 words(0), struct.pack("<II", 0, 1), b"test\0", struct.pack("<IQ", 1, len(described)), described])
    for value in values:
        made.sample(1, 0x1000, after=struct.pack("<IIQ", 12, 7, value))
    return made


class File:
    """A recording in file form."""

    def __init__(self, path):
        self.bytes = Path(path).read_bytes()
        _, _, attrs_at, _, self.data_at, self.data_size = struct.unpack_from("<6Q", self.bytes, 8)
        (self.fields,) = struct.unpack_from("<Q", self.bytes, attrs_at + 24)

    def features(self):
        bits = int.from_bytes(self.bytes[72:104], "little")
        numbers = [number for number in range(256) if bits >> number & 1]
        places = struct.iter_unpack("<QQ", self.bytes[self.data_at + self.data_size :][: 16 * len(numbers)])
        return {number: self.bytes[at : at + size] for number, (at, size) in zip(numbers, places)}

    def records(self):
        """Yields (type, offset of its end, bytes)."""
        at = self.data_at
        while at < self.data_at + self.data_size:
            kind, _, size = struct.unpack_from("<IHH", self.bytes, at)
            yield kind, at + size, self.bytes[at : at + size]
            at += size

    def build_ids(self):
        """The table's own entries, as (machine, cpumode, id, path)."""
        table, entries = self.features()[2], []
        while table:
            _, misc, size, machine, raw, length = struct.unpack_from("<IHHi20sB", table)
            path = table[36:size].partition(b"\0")[0].decode()
            entries.append((machine, misc & 7, raw[: length if misc & 0x8000 else 20].hex(), path))
            table = table[size:]
        return entries

    def _names_entry(self):
        """Where mprof's own index has its last entry."""
        return 152 + 16 * (int.from_bytes(self.bytes[120:152], "little").bit_count() - 1)

    def names(self):
        at, size = struct.unpack_from("<QQ", self.bytes, self._names_entry())
        return self.bytes[at : at + size]

    def with_names(self, table):
        entry = self._names_entry()
        return self.bytes[:entry] + words(len(self.bytes), len(table)) + self.bytes[entry + 16 :] + table


def binary_names(path="/gone", build_id="ab" * 20, function="outer", function_index=0, frames_end=2, load=None):
    """One binary's part of a name table: offset 0x10 is in `inner`, which is inlined into `function`."""
    texts = ["", path, function, "inner", "a.c", "b.h"]
    strings = "".join(f"{text}\0" for text in texts).encode()
    at = {text: strings.index(f"\0{text}\0".encode()) + 1 for text in texts[1:]}
    raw = bytes.fromhex(build_id)
    return b"".join([
        bytes(32), struct.pack("<iI20sBB2x", -1, at[path], raw, len(raw), 3),
        words(1), struct.pack("<QIII4x", 8, 100, at[function], 1),
        words(1), struct.pack("<QII", 0x10, function_index, frames_end),
        words(2), struct.pack("<III4x", at["inner"], at["b.h"], 2), struct.pack("<III4x", 0, at["a.c"], 7),
        words(1, *load) if load else words(0),
        words(len(strings)), padded(strings),
    ])


def name_table(parts, size=None):
    """Version 1, as a zstd frame of one block that is not compressed."""
    block = (len(parts) << 3 | 1).to_bytes(3, "little") + parts
    return words(1) + b"\x28\xb5\x2f\xfd\xe0" + words(size or len(parts)) + block
