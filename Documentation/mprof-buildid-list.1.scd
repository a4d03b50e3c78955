mprof-buildid-list(1)

# NAME

mprof-buildid-list - list the build ids of the binaries in a recording

# SYNOPSIS

*mprof buildid-list* [_OPTION_...]

# DESCRIPTION

Prints _HEX PATH_ for each entry of the recording's build-id table, the host's first. A guest's
lines end in *(guest* _PID_*)*. For a recording without a table, such as one cut short, the ids
come from its mappings.

# OPTIONS

*-i*, *--input* _FILE_
	A recording (default _perf.data_; *-* for stdin), or an ELF file, whose id alone is printed.

*-k*, *--kernel*
	Print the running kernel's id instead.

*-H*, *--with-hits*
	Only binaries that are in some sample's stack.

*--host*, *--guest*
	Only the host's, or the guests'.

*--check*
	Under each line, say which files were found and why any was rejected. Sampled binaries
	without a build id are listed too.

*--json*
	Print *{"build_ids": [{"id", "path", "machine"}]}*. With *--check*, each also has *found*,
	*files* (each a *path*, and perhaps why it was *rejected*) and perhaps a *remedy*.

The options for finding binaries are in *mprof*(1); here *--vmlinux* has no short form.

# EXAMPLES

```
mprof record ./prog
mprof buildid-list
mprof buildid-list --check
mprof buildid-list -i ./prog
```

# SEE ALSO

*mprof*(1), *mprof-buildid-cache*(1)
