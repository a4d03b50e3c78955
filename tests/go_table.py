"""Writes a tiny ELF file with Go's table of functions, as each release lays that out."""

import struct

# The magic number, and the word of moduledata that points to the funcdata.
RELEASES = {"1.18": (0xFFFFFFF0, 38), "1.20": (0xFFFFFFF1, 40), "1.27": (0xFFFFFFF1, 43)}
TEXT, TABLE, MODULE, RELOCATIONS, DYNAMIC, END = 0x1000, 0x200, 0x400, 0x600, 0x700, 0x1010
PT_LOAD, PT_DYNAMIC, PT_NOTE = 1, 2, 4
DT_RELA, DT_RELASZ, R_X86_64_RELATIVE = 7, 8, 8


def without_sections(elf):
    """Clears a 64-bit file's e_shoff, e_shnum and e_shstrndx."""
    return elf[:40] + bytes(8) + elf[48:60] + bytes(4) + elf[64:]


def pc_values(*runs):
    """Each run is a value, and for how many bytes it holds. Both must be small."""
    out, previous = [], -1
    for value, length in runs:
        change, previous = value - previous, value
        out += [2 * change if change >= 0 else -2 * change - 1, length]
    return bytes(out + [0])


def image(release):
    """main.outer has 16 bytes. main.inner is inlined at 8, and at 12 is damaged: it is its own caller."""
    magic, funcdata_word = RELEASES[release]
    is_old = release == "1.18"
    names = b"main.outer\0main.inner\0"
    values, offsets = b"\0", []
    for runs in ([(0, 16)], [(10, 8), (20, 8)], [(-1, 8), (0, 4), (1, 4)]):
        offsets.append(len(values))
        values += pc_values(*runs)
    zeros, lines, calls = offsets
    function = struct.pack("<9I", 0, 0, 0, 0, zeros, zeros, lines, 3, 0) + bytes(0 if is_old else 4) + bytes([0, 0, 0, 4])
    functions = struct.pack("<4I", 0, 16, 16, 0) + function + struct.pack("<3I4i", 0, 0, calls, -1, -1, -1, 0)
    funcdata = b"".join(struct.pack("<12xII" if is_old else "<4xII4x", names.index(b"main.inner"), at) for at in (0, 12))

    table, module = struct.pack("<I4BQ", magic, 0, 0, 1, 8, 1), [TABLE]
    for part, item_size in ((names, 1), (bytes(4), 4), (b"a.go\0", 1), (values, 1), (functions, 1)):
        module += [TABLE + len(table), len(part) // item_size, len(part) // item_size]
        table += part
    module += [module[-3], 2, 2, 0, TEXT, END, TEXT]
    module += [TEXT] * (funcdata_word - len(module))

    # As lld leaves it, the pointer to the funcdata is only in its relocation.
    relocation = struct.pack("<3Q", MODULE + 8 * funcdata_word, R_X86_64_RELATIVE, TABLE + len(table))
    note = struct.pack("<3I4s", 4, 20, 3, b"GNU") + bytes(range(20))
    segments = [(PT_LOAD, 6, 0, TEXT), (PT_LOAD, 5, TEXT, END - TEXT), (PT_DYNAMIC, 6, DYNAMIC, 48), (PT_NOTE, 4, 0x180, len(note))]
    head = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHI3QI6H", 3, 62, 1, TEXT, 64, 0, 0, 64, 56, len(segments), 64, 0, 0)
    head += b"".join(struct.pack("<II6Q", kind, flags, at, at, at, size, size, 4) for kind, flags, at, size in segments)

    out = bytearray(END)
    for at, part in ((0, head), (0x180, note), (TABLE, table + funcdata), (MODULE, struct.pack(f"<{len(module)}Q", *module)),
                     (RELOCATIONS, relocation), (DYNAMIC, struct.pack("<4Q", DT_RELA, RELOCATIONS, DT_RELASZ, len(relocation)))):
        out[at : at + len(part)] = part
    return bytes(out)
