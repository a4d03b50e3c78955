mprof-export(1)

# NAME

mprof-export - write a flame graph, or a profile for other tools

# SYNOPSIS

*mprof export* [_OPTION_...] [*-o* _FILE_]

# DESCRIPTION

Writes the stacks of one event. That is the first event that has samples, unless *-e* chooses
another. The SVG of an *--off-cpu* recording is of *wall-clock*, and each frame is coloured by its shares
of running, blocked and runnable time. An existing _FILE_ is replaced only when the export has succeeded.

An export holds the names of threads, functions, binaries and source files, but no memory,
environment or command line. Unlike a recording, it gets ordinary permissions. A pprof file also
holds code addresses, the kernel's among them.

# OPTIONS

*-o*, *--output* _FILE_
	Where to write. The default is standard output.

*--format* *svg*|*pprof*|*folded*
	By default the extension of _FILE_ decides. If there is no extension, the format is
	*folded*, or *svg* with *--base*.

*-s*, *--sort* _KEYS_
	Tell stacks apart by these keys of *mprof-report*(1). Keys such as *comm* and *tid* make the
	first frame, and *srcline* or *srcfile* is added to each function's name. The default is
	*pool,dso,sym* for *svg*, *comm,sym* for *folded*, and *sym* with *--base*. Not for *pprof*.

*--base* _OLD_
	Colour a flame graph by how each call path's total has changed since the recording _OLD_. A
	red frame grew and a blue one shrank. A grey frame changed by no more than sampling noise;
	each frame is tested by itself, at the 1% level. Widths are those of the new recording, so a
	path that has gone is not drawn; *mprof-diff*(1) lists its functions. Paths are matched as
	*diff* matches functions, and all threads are drawn as one.

The options for reading a recording, choosing samples and finding binaries are in *mprof*(1).

# FORMATS

*svg* (_.svg_)
	A flame graph for a web browser, with callers above their callees, heaviest first. Point at
	a frame for its times, click it to zoom, press */* to search by text or regular expression,
	and *Esc* to reset. It loads nothing from the network, and is a plain picture where scripts
	do not run. Its title has the program's base name and the date, but no arguments or host name.

	Recursion is folded, and with *--focus* each stack starts at the focused function: see
	*FOLDING* in *mprof-report*(1).

	The file stays under 2 MB. If a profile has more than about 65,000 frames, the lightest are
	not drawn, but their time still counts in their callers. A search then gives the share of
	its matches as "at least" so much. To see all of one part, export it with *--focus*.

*pprof* (_.pb.gz_, _.pb_, _.pprof_, _.pprof.gz_, _.prof_)
	A gzipped protocol buffer, with mappings, build ids, source lines and inlined frames. A
	sample has the labels *thread*, *pid* and *tid*, and two values: a count and a period. A
	period that is a time is in nanoseconds, and is named *cpu*, *off_cpu* or *wall*. Any other
	period has its event's name.

*folded* (_.folded_, _.collapsed_, _.txt_)
	A line for each stack, "thread;root;...;leaf PERIOD", for speedscope and FlameGraph. A
	semicolon in a name becomes a colon.

# EXAMPLES

```
mprof record ./prog
mprof export -o flame.svg
mprof export -o cpu.pb.gz
mprof export --focus hot > hot.folded
mprof record ./prog 400
mprof export --base perf.data.old -o change.svg
```

# SERVING A FLEET

Pyroscope and Parca store and merge pprof files. Names are already in the file, so the server needs
no binaries. Hosts that run stripped programs get the names from debuginfod; see *mprof*(1).

To send _cpu.pb.gz_, a profile of the last minute, to Pyroscope:

```
now=$(date +%s)
curl --fail --data-binary @cpu.pb.gz \\
    "$PYROSCOPE/ingest?name=myapp&format=pprof&from=$((now - 60))&until=$now"
```

To send it to Parca, whose interface is gRPC:

```
grpcurl -plaintext -d @ "$PARCA_HOST:7070" \\
    parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw <<END
{"series": [{"labels": {"labels": [{"name": "__name__", "value": "process_cpu"},
                                   {"name": "job", "value": "myapp"}]},
             "samples": [{"raw_profile": "$(base64 -w0 cpu.pb.gz)"}]}]}
END
```

Both commands follow the servers' published interfaces. mprof's tests check the file with
*go tool pprof*, and run neither server.

# SEE ALSO

*mprof*(1), *mprof-diff*(1), *mprof-script*(1)
