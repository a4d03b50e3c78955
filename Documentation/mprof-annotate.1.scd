mprof-annotate(1)

# NAME

mprof-annotate - show what each line or instruction of a function costs

# SYNOPSIS

*mprof annotate* [_OPTION_...] [_FUNCTION_]

# DESCRIPTION

Shows a function's source with *Self* and *Total* for each line, so that a caller shows which of
its calls is expensive. Both are shares of the function's own total. Below 10 samples a share
cannot be trusted, and the count stands in its place, as *(3)*. *->* names the function that most
of a call's time was in, if the text does not.

_FUNCTION_ may be inlined, and may leave out scopes, differ in case or be part of a name. Of equally
good matches, and with no name, the one with the most samples of its own is taken.

An inlined call counts towards its line's Total, but towards its instructions' Self. A sample
often lands on the instruction after the slow one.

Where the source cannot be read, the listing says why and shows instructions. It warns of source
that is newer than the binary. The instructions of the kernel need its image, and those of JIT code
are not shown. x86 is decoded in process, AVX-512 included; so is arm64, on any machine that has
libcapstone.

# OPTIONS

*--stdio*
	Print the listing, even on a terminal. Source is cut to four lines around those with samples.

*--show* _WHAT_
	*source* (the default), *instructions* or *both*. Among instructions, *^* and *v* mark jumps
	and *>* their targets.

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
