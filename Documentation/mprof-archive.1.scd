mprof-archive(1)

# NAME

mprof-archive - pack the binaries that another machine needs to report a recording

# SYNOPSIS

*mprof archive* [_OPTION_...] [_RECORDING_]

*mprof archive --unpack* [_ARCHIVE_]

# DESCRIPTION

Writes a tar file with each binary in the recording's stacks, its debug and dwz files, the vdso, the
kernel's symbols and any JIT names. The archive does not contain the recording. Copy both to the
other machine, and unpack the archive there.

A recording that has its own names needs an archive only for *annotate*.

*.dwo* and *.dwp* files and sources are left out. So is a binary without a build id, if the
recording is perf's.

The archive is laid out like the cache, so perf can use it after *tar xf* into _~/.debug_.

# OPTIONS

*-i*, *--input* _FILE_
	Another way to name _RECORDING_ or _ARCHIVE_. Their defaults are _perf.data_ and
	_perf.data.tar_.

*-o*, *--output* _FILE_
	Where to write, or *-* for stdout. The default is the recording's name with *.tar* added.
	A name that ends in *.zst*, *.zstd* or *.tzst* asks for zstd compression.

*--unpack*
	Add an archive to the cache. It may be compressed, or come from *perf archive*. Each binary
	is checked against its build id, links are ignored, and nothing is written outside the cache.

The options for finding binaries are in *mprof*(1).

# EXAMPLES

```
mprof record ./prog
mprof archive
mprof archive --unpack perf.data.tar --buildid-dir elsewhere
mprof report --buildid-dir elsewhere
```

# SEE ALSO

*mprof*(1), *mprof-buildid-cache*(1)
