mprof-buildid-list(1)

# NAME

mprof-buildid-list - list the build ids of the binaries in a recording

# SYNOPSIS

*mprof buildid-list* [_OPTION_...]

# DESCRIPTION

Prints the build id and path of each binary in the recording's table of build ids. The host's
binaries come first. A guest's lines end in *(guest* _PID_*)*. A recording that was cut short may
have no such table; the ids then come from its records of mapped files.

# OPTIONS

*-i*, *--input* _FILE_
	A recording (default _perf.data_; *-* for stdin), or an ELF file, whose id alone is printed.

*-k*, *--kernel*
	Print the running kernel's id instead.

*-H*, *--with-hits*
	Only binaries that are in some sample's stack.

*--host*, *--guest*
	Only the host's binaries, or only the guests'.

*--check*
	Under each line, say which files were found and why any was rejected, and whether the
	recording has the binary's names. Sampled binaries without a build id are listed too.

*--json*
	Print *{"build_ids": [{"id", "path", "machine"}]}*. With *--check*, each binary also has
	*found*, *has_names* and *files*, and a *remedy* if no file was found. Each of the *files* has
	a *path*. One that was not used also has *rejected*, which says why.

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
