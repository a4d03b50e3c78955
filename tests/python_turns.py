"""What a recording of programs/turns.py must hold."""

import re

MAIN = "_start;.*;<module>;main"
THREAD = r"(?!\[truncated|.*<module>).*"
CALLERS = [MAIN, f"{MAIN};child", f"{THREAD};first", f"{THREAD};second"]
FUNCTIONS = set("<module> main child first second take_turns a a1 b b1".split())
IMPORTS = "(<module>;?)*"
POSSIBLE = f"{IMPORTS}|(<module>;main(;child)?|first|second)(;take_turns(;a(;a1)?|;b(;b1)?)?)?"


def assert_right(stacks):
    """Each caller has most of its 60 ms, and no stack is one that the program cannot have."""
    for caller in CALLERS:
        turns = f"^python3;{caller};take_turns"
        assert stacks.weight(turns) > 30e6, (caller, stacks)
        assert stacks.weight(f"{turns};a;a1;crc32") and stacks.weight(f"{turns};b;(.*;)?b1"), (caller, stacks)
    for stack in filter(re.compile("python3;").match, stacks):
        functions = ";".join(name for name in stack.split(";") if name in FUNCTIONS)
        assert re.fullmatch(POSSIBLE, functions), stack
