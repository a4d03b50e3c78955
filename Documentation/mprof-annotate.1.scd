mprof-annotate(1)

# NAME

mprof-annotate - show what each line or instruction of a function costs

# SYNOPSIS

*mprof annotate* [_OPTION_...] [_FUNCTION_]

# DESCRIPTION

Shows a function's source with *Self* and *Total* for each line. Total includes what the line calls,
so it shows which of a function's calls is expensive. Both are shares of the function's own total. A
share of fewer than 10 samples cannot be trusted, so the number of samples is shown instead, as in
*(3)*. After a call, *->* names the function that took most of its time, unless the line already
names that function.

_FUNCTION_ may be one that was inlined. The name may leave out scopes, differ in case or be only
part of the real name. If several functions match equally well, the one with the most samples of its
own is shown. With no _FUNCTION_, the same rule chooses among all functions.

In source, the time of an inlined call counts as Total on the calling line. Among instructions, it
counts as Self on the inlined instructions. A sample often lands on the instruction after the slow
one.

A Python function has only source. A line's Self includes the interpreter's work for it.

Where the source cannot be read, the listing says why and shows instructions. It warns of source
that is newer than the binary. To show the kernel's instructions, mprof needs the kernel image. It
does not show the instructions of JIT code. It runs no external disassembler: it decodes x86 itself,
AVX-512 included, and decodes arm64 on any machine that has libcapstone.

# OPTIONS

*-s*, *--symbol* _FUNCTION_
	Another way to name the function.

*--stdio*, *--stdio2*
	Print the listing, even on a terminal. Only the source within four lines of a line with
	samples is printed.

*--tui*
	Open the browser on a terminal, which is the default.

*--show* _WHAT_
	*source* (the default), *instructions* or *both*. Among instructions, *^* and *v* mark jumps
	and *>* their targets.

*--source*, *--no-source*
	The same as *--show both* and *--show instructions*.

*--source-dir* _DIR_
	Look for source under _DIR_ first. For _/build/src/a.c_ it tries _DIR/build/src/a.c_,
	_DIR/src/a.c_ and _DIR/a.c_. May be repeated.

*-M*, *--disassembler-style* _SYNTAX_
	*att* (the default) or *intel*.

The options for reading a recording, choosing samples and finding binaries are in *mprof*(1).

# KEYS

On a terminal it opens the browser of *mprof-report*(1), on the hottest line.

[[ Tab, Shift-Tab
:[ Go to the next or the previous hottest line
|  *s*, *a*
:  Show source, instructions or both
|  Enter
:  Follow the jump, or annotate the callee
|  Esc
:  Go back
|  Left, Right
:  Scroll sideways

# EXAMPLES

```
mprof record ./prog
mprof annotate
mprof annotate --stdio middle
mprof annotate --stdio --show both -M intel hot
```

# SEE ALSO

*mprof*(1), *mprof-report*(1)
