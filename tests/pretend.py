"""Runs mprof as if on another kernel and PMU. `programs/pretend_pmu.c` lists the choices.

    box.mprof("record", "-e", "cycles", program, env=pretend(box, "amd", linux="5.10"))

Hardware events then count nanoseconds of CPU time, so a cycle lasts one nanosecond.
"""

import json
import os
from pathlib import Path

INTEL_BIG, ARM_BIG, LITTLE = 4, 108, 110
ARM_EVENTS = {"cpu_cycles": 0x11, "inst_retired": 0x08, "br_retired": 0x21, "br_mis_pred": 0x10}


def sysfs_files(pmu, online):
    little = ",".join(map(str, range(1, os.sysconf("SC_NPROCESSORS_CONF"))))
    arm = {"format/event": "config:0-15"} | {f"events/{name}": f"event={code:#06x}" for name, code in ARM_EVENTS.items()}
    atom = {"type": LITTLE, "events/mem-loads": "config=0xd0"}
    core = {"type": INTEL_BIG, "events/mem-loads": "config=0xcd"}
    devices = {
        "none": {},
        "hybrid": {"cpu_core": core | {"cpus": 0}, "cpu_atom": atom | {"cpus": little}},
        "hybrid-offline": {"cpu_core": core | {"cpus": online}, "cpu_atom": atom | {"cpus": ""}},
        "big-little": {"armv8_cortex_a76": arm | {"type": ARM_BIG, "cpus": 0},
                       "armv8_cortex_a55": arm | {"type": LITTLE, "cpus": little}},
    }.get(pmu, {"cpu": core})
    return {"devices/system/cpu/online": online} | {
        f"bus/event_source/devices/{device}/{name}": text
        for device, files in devices.items() for name, text in files.items()}


def pretend(box, pmu="intel", linux=None, online=None):
    """The environment to run mprof in."""
    library, sysfs = box / "pretend_pmu.so", box / f"sysfs-{pmu}"
    if not library.exists():
        box.compile("pretend_pmu.c", "-shared", "-fPIC", output=library.name)
    for name, text in sysfs_files(pmu, online or Path("/sys/devices/system/cpu/online").read_text().strip()).items():
        (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
        (sysfs / name).write_text(f"{text}\n")
    return {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        "SYSFS_PATH": str(sysfs),
        "PRETEND_PMU": pmu,
        "PRETEND_LOG": str(box / "accepted"),
    } | ({"PRETEND_LINUX": linux} if linux else {})


def accepted(box, hardware=True):
    """The hardware events that the stand-in has accepted, in order; or else those that track mappings."""
    events = map(json.loads, (box / "accepted").read_text().splitlines())
    return [event for event in events if event["hardware"] == hardware]
