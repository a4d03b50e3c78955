mprof-buildid-cache(1)

# NAME

mprof-buildid-cache - manage the copies of binaries that keep recordings readable

# SYNOPSIS

*mprof buildid-cache* _OPTION_...

# DESCRIPTION

*mprof record* copies each sampled binary, the vdso, the kernel's symbols and JIT names into
_~/.debug_, by build id. A binary without one goes by a hash of its contents. The layout is perf's,
and each tool uses the other's entries. The cache is private to its user, and entries appear whole
or not at all. Copies are reflinks where the file system has them.

Options act in the order given. _FILES_ is a list separated by commas.

# THE LIMIT

A recording that has its own names needs the cache only for *annotate*. An entry that only such
recordings have used may expire. When those entries take more than *MPROF_CACHE_LIMIT* (default
*4G*), *mprof record* removes the least recently used as it ends.

All other entries are kept until you remove them, and do not count towards the limit:

- those that perf or mprof 0.1.0 made
- those that you added, or unpacked from an archive
- those used by a recording without names: one that is raw, piped, killed or still running, or whose
  names were skipped with Ctrl-C or *--no-names*
- those that mprof has read for any other recording without names

perf does not tell mprof when it relies on an entry that mprof made. To keep that entry for a
recording of perf's, add its file with *mprof buildid-cache -a*.

# OPTIONS

*-a*, *--add* _FILES_
	Add binaries, debug files, kernel modules or a _vmlinux_, and keep their entries from
	expiring. A _vmlinux_ that is not the running kernel's is added, with a warning that gives
	both ids.

*-u*, *--update* _FILES_
	Add files as *-a* does, but always replace the cached copy. Even a stripped file then
	replaces an unstripped copy.

*-r*, *--remove* _FILES_
	Remove the entry that has each file's present build id. A build id may be given in place of
	a file.

*-p*, *--purge* _FILES_
	Remove every build that was cached from each path.

*-P*, *--purge-all*
	Remove everything, including copies that were interrupted.

*-l*, *--list*
	Print each entry's build id and path. With *-v*, its size, the time of its last use, and
	*kept* or *expires* come between those, and the totals go to stderr.

*-M*, *--missing* _FILE_
	Print the build id and path of each binary that the recording _FILE_ lists and the cache
	lacks.

*--buildid-dir* chooses another cache; see *mprof*(1).

# EXAMPLES

```
mprof buildid-cache -v -a ./prog
mprof buildid-cache -l -v
mprof buildid-cache -p ./prog
```

# SEE ALSO

*mprof*(1), *mprof-archive*(1), *mprof-buildid-list*(1)
