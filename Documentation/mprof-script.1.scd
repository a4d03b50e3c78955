mprof-script(1)

# NAME

mprof-script - print each sample and its stack as text

# SYNOPSIS

*mprof script* [_OPTION_...]

# DESCRIPTION

Prints samples in time order, in the layout of *perf script*, which FlameGraph's scripts,
speedscope and the Firefox Profiler read. A sample is a heading line, then one line for each
frame from the leaf up, then a blank line. A recording without stacks has one line a sample.

An inlined frame shows *(inlined)* in place of its binary. A stack that did not reach its
thread's root ends in a frame named *[truncated]*. A frame without a name is *[unknown]*.

The field *srcline* gives a file's base name. If other sampled files have that name, enough
directories are added to tell them apart. When it reads a pipe, or past a million samples, mprof
knows only the files that it has seen so far. A file may then be printed with more directories later
in the output than earlier.

# OPTIONS

*-F*, *--fields* _LIST_
	The fields to print: *comm*, *pid*, *tid*, *cpu*, *time*, *period*, *event*, *trace* (a
	tracepoint's own fields), *addr*, *ip*, *sym*, *symoff*, *dso* and *srcline*. They always
	come in that order. By default mprof prints all the fields that the event has, except *pid*,
	*addr* and *srcline*. To add to that default or take from it, put *+* or *-* before each
	field.

*-G*, *--hide-call-graph*
	Print one line a sample. *--focus* and *--ignore* still look at the whole stack.

*--max-stack* _N_
	Print at most _N_ calls of each stack, from the leaf. By default there is no limit.

*--ns*
	Print times to the nanosecond.

*--reltime*, *--deltatime*
	Count times from the first line that is printed, or each from the one before.

*--show-task-events*, *--show-mmap-events*, *--show-lost-events*
	Also print a line for each fork, exit and change of name; for each mapping; or for each loss.
	The options that choose samples do not apply to these lines.

*--header*
	Start with where and how the recording was made.

The options for reading a recording, choosing samples and finding binaries are in *mprof*(1).

# EXAMPLES

```
mprof record ./prog
mprof script -F +pid > profile.txt
mprof script -G -F time,sym,srcline
```

# SEE ALSO

*mprof*(1), *mprof-export*(1)
