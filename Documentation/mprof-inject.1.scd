mprof-inject(1)

# NAME

mprof-inject - copy a recording, adding names, build ids or call chains

# SYNOPSIS

*mprof inject* [_OPTION_...]

# DESCRIPTION

Copies a recording in time order, from stdin to stdout unless told otherwise. A recording has two
forms: one for files, and one that can be read from a pipe. *inject* writes the file form to a named
file and the pipe form to stdout, so it also converts between them. Records that mprof does not
understand are kept. The output file appears only if all went well, and may be the input.

A copy in file form gets names, as a recording of *mprof-record*(1) does, so that it can be read
without its binaries. That works for perf's recordings too, on a machine that has those binaries.
A copy that still holds stack copies gets no names: add *--unwind*. A pipe carries no names. If the
input has names that this mprof cannot read, it refuses to overwrite the input.

# OPTIONS

*-i*, *--input* _FILE_
	The recording. The default is stdin.

*-o*, *--output* _FILE_
	Where to write. The default is stdout.

*-b*, *--build-ids*
	Add the build id of the kernel, the vdso and each binary in a stack. The ids are read from
	the files that ran. So do this on the machine that made the recording, before those files
	change.

*--no-names*
	Add no names, and leave out any that the input has.

*--unwind*
	Replace the stack copies of *perf record --call-graph dwarf* or
	*mprof record --call-graph raw* by call chains. The result is far smaller and holds no stack
	memory. Implies *-b*. If a binary that unwinding needs is missing, mprof refuses to
	overwrite the input, since its stacks would be cut short for good.

*--unwinder* _NAME_
	*mprof* (the default) or *libunwind*. Use the second to check mprof's own unwinder.

*-z*, *--compression-level*[=_LEVEL_]
	Compress with zstd. The default level is 1. Without this the output is not compressed.

The options for finding binaries are in *mprof*(1).

# EXAMPLES

```
mprof record -o - ./prog | mprof inject -b | mprof report -i -
mprof record -o - ./prog | mprof inject -o named.data
mprof record --call-graph raw ./prog
mprof inject --unwind -z -i perf.data -o small.data
```

# SEE ALSO

*mprof*(1), *mprof-record*(1)
