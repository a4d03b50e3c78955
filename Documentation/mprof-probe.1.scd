mprof-probe(1)

# NAME

mprof-probe - define an event at a function or line of the kernel or of a program

# SYNOPSIS

*mprof probe* [*-x* _FILE_ | *-m* _MODULE_] [*-D*] [[_GROUP_:]_NAME_=]_POINT_ [_ARGUMENT_...]

*mprof probe* [*-x* _FILE_ | *-m* _MODULE_] *-V* _POINT_ | *-L* _FUNC_ | *-F* [_PATTERN_]

*mprof probe* *-l* [_PATTERN_] | *-d* [_GROUP_:]_EVENT_

# DESCRIPTION

Adds a kprobe or uprobe, and prints the *mprof record* command that records it. *mprof script*
then shows the values, and *mprof report* the callers. A probe lasts until it is deleted or the
machine restarts. Adding, deleting and *-l* need root; the rest does not.

One command adds all of its probes or none. It never adds a probe to an event that exists already.
If the kernel rejects a probe, mprof gives the kernel's reason.

Events go in the group *probe*, or *probe\_*_PROGRAM_ with *-x*, and are named after the function.

# PROBE POINTS

_FUNC_
	The start of every copy of the function, inlined ones included. Without debug information,
	only the copies that have a symbol. In C++ and Rust, give _method_, _class::method_ or the
	whole name. A name without template arguments means every instance of the template.

_FUNC_*%return*
	The function's return. An inlined copy has no return to probe.

_FUNC_*+*_OFFSET_
	The instruction that many bytes into it.

_FUNC_*:*_LINE_, _FILE_*:*_LINE_
	Just before the line runs. With _FUNC_, _LINE_ counts from the line that has the function's
	name, which is line 0.

If several functions have the same name, _FUNC_*@*_FILE_ chooses the one in that source file.

# ARGUMENTS

Each is [_NAME_=]_VALUE_[:_TYPE_]. A _VALUE_ is one of:

- a parameter, local or global, with any members and indices: *a->b.c[2]*. A global is looked up
  from the function's class and namespace outwards, and may be qualified: *net::count*
- *$retval* in a return probe, with members if it is a pointer
- *$params* or *$vars*: all the parameters, or parameters and locals, that can be read
- a fetch in the kernel's own terms, such as *%di*, *+8(%sp)* or *$comm*

The _TYPE_ is the variable's own unless given: *u8* to *u64*, *s8* to *s64*, *x8* to *x64*; *u*, *s*
or *x* to keep the size; an array such as *u8[4]*; *symbol*; *string*; or *ustring* for a user's
string seen from the kernel. A type that is wider than the variable is narrowed to the variable's
size. Without a type, *$retval* is shown as a whole register in hexadecimal. For a function that
returns *int*, write *$retval:s32*.

Without _NAME_, a value is named after its last member. If two names would clash, each is made from
the whole expression: *prev->pid next->pid* become *prev_pid* and *next_pid*.

If a variable cannot be read at the point, mprof lists the variables that can. It also lists the
lines at which the wanted variable can be read. If the variable can be read in only some copies of
the function, the other copies get a separate event, _NAME_*\_1*, which lacks that variable.

# DEBUG INFORMATION

Debug files are found by build id, as *mprof*(1) describes. Variables, lines and inlined functions
need a debug file; a plain function or return probe does not.

A probe is never added from a *vmlinux* or module whose build is not the running one. mprof adds
nothing if *-k* or *-m* names such a file, or if the probe needs debug information and the cache has
only such files. It prints both build ids, and the package that has the right file.

With *-D*, *-V*, *-L* or *-F*, a file named with *-k* or *-m* may be of any kernel, for x86-64 or
arm64.

# OPTIONS

*-a*, *--add* _PROBE_
	Add a probe. The option is needed only to add several at once.

*-D*, *--definition* _PROBE_
	Print the lines that adding would write to tracefs, and change nothing.

*-f*, *--force*
	If the event's name is taken, add a number to it.

*-d*, *--del* [_GROUP_:]_EVENT_
	Delete the probes that match; shell wildcards and commas work. Without a group, only
	*probe* and groups that start with *probe\_* are searched.

*-l*, *--list* [_PATTERN_]
	List the probes that are defined, including those of other users and tools.

*-F*, *--funcs* [_PATTERN_]
	List the functions that have a symbol.

*-L*, *--line* _FUNC_|_FILE_[:_FIRST_[-_LAST_|+_COUNT_]]
	List the source, numbering the lines that can be probed.

*-V*, *--vars* _POINT_
	List the variables there. Those that cannot be read are in parentheses, with the reason.

*-x*, *--exec* _FILE_
	Probe a program or shared library, in every process that runs it.

*-m*, *--module* _NAME_|_FILE_
	Probe a kernel module.

*-k*, *--vmlinux* _FILE_
	The kernel's debug file.

*-s*, *--source* _DIR_
	The source tree, for *-L*, if it is not where the code was built.

*--buildid-dir* is in *mprof*(1).

# LIMITS

The kernel cannot fetch floating-point registers, thread-local or per-CPU variables, or values that
the compiler recomputes instead of storing.

The kernel reads bit fields, and the upper members of a structure held in one register, as unsigned.
A signed bit field keeps its sign only if it is 8, 16, 32 or 64 bits wide, and starts at a byte in
memory or at the bottom of a register. For any other signed bit field or upper member, mprof warns
and says how to convert it. The type *u* asks for the unsigned value, with no warning.

An optimizing compiler may duplicate a line, as when it unrolls a loop. In code from GCC, each copy
of the line is probed. In code from clang, or if the line is a macro, only the first copy in each
instance of the function is probed.

If a program refers to a library's global variable, the linker may have moved that variable into the
program. A probe in the library then reads the variable's initial value, not its present one.

# EXAMPLES

```
mprof probe -x ./prog -F
mprof probe -x ./prog -V main
mprof probe -x ./prog -D 'main%return $retval:s32'
sudo mprof probe vfs_read count 'file->f_flags'
sudo mprof record -e probe:vfs_read -a sleep 1
sudo mprof script
sudo mprof probe -d vfs_read
```

# SEE ALSO

*mprof*(1), *mprof-record*(1), *mprof-script*(1), *mprof-buildid-cache*(1)
