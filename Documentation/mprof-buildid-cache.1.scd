mprof-buildid-cache(1)

# NAME

mprof-buildid-cache - manage the copies of binaries that keep recordings readable

# SYNOPSIS

*mprof buildid-cache* _OPTION_...

# DESCRIPTION

*mprof record* copies each sampled binary, the vdso, the kernel's symbols and JIT names into
_~/.debug_, by build id. The layout is perf's, and each tool uses the other's entries. The cache
is private to its user, and entries appear whole or not at all. Nothing expires by itself.

Options act in the order given. _FILES_ is a list separated by commas.

# OPTIONS

*-a*, *--add* _FILES_
	Add binaries, debug files, kernel modules or a _vmlinux_. A _vmlinux_ that is not the running
	kernel's is added, with a warning that gives both ids.

*-u*, *--update* _FILES_
	The same, replacing the cached copy even if that is as good or better: a stripped file
	replaces an unstripped copy.

*-r*, *--remove* _FILES_
	Remove the build that each file is now. A build id may stand for a file.

*-p*, *--purge* _FILES_
	Remove every build that was cached from each path.

*-P*, *--purge-all*
	Remove everything.

*-l*, *--list*
	Print _HEX PATH_ for each entry.

*-M*, *--missing* _FILE_
	Print the same for what a recording lists and the cache lacks.

*--buildid-dir* chooses another cache; see *mprof*(1).

# EXAMPLES

```
mprof buildid-cache -v -a ./prog
mprof buildid-cache -l
mprof buildid-cache -p ./prog
```

# SEE ALSO

*mprof*(1), *mprof-archive*(1), *mprof-buildid-list*(1)
