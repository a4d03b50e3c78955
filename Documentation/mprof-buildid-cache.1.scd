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
	Add files as *-a* does, but always replace the cached copy. Even a stripped file then
	replaces an unstripped copy.

*-r*, *--remove* _FILES_
	Remove the entry that has each file's present build id. A build id may be given in place of
	a file.

*-p*, *--purge* _FILES_
	Remove every build that was cached from each path.

*-P*, *--purge-all*
	Remove everything.

*-l*, *--list*
	Print each entry's build id and path.

*-M*, *--missing* _FILE_
	Print the build id and path of each binary that the recording _FILE_ lists and the cache
	lacks.

*--buildid-dir* chooses another cache; see *mprof*(1).

# EXAMPLES

```
mprof buildid-cache -v -a ./prog
mprof buildid-cache -l
mprof buildid-cache -p ./prog
```

# SEE ALSO

*mprof*(1), *mprof-archive*(1), *mprof-buildid-list*(1)
