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

One command adds all of its probes or none, and never adds to an event that exists. If the kernel
rejects a probe, mprof gives the kernel's reason.

Events go in the group *probe*, or *probe\_*_PROGRAM_ with *-x*, and are named after the function.

# PROBE POINTS

_FUNC_
	The start of every copy of the function, inlined ones included. Without debug information,
	only the copies that have a symbol. In C++ and Rust, give _method_, _class::method_ or the
	whole name; without template arguments, that means every instance.

_FUNC_*%return*
	Its return. An inlined copy has none.

_FUNC_*+*_OFFSET_
	The instruction that many bytes into it.

_FUNC_*:*_LINE_, _FILE_*:*_LINE_
	Just before the line runs. In a function, lines count from 0, at its name.

_FUNC_*@*_FILE_ chooses among functions of one name.

# ARGUMENTS

Each is [_NAME_=]_VALUE_[:_TYPE_]. A _VALUE_ is one of:

- a parameter, local or global, with any members and indices: *a->b.c[2]*. A global is looked up
  from the function's class and namespace outwards, and may be qualified: *net::count*
- *$retval* in a return probe, with members if it is a pointer
- *$params* or *$vars*: all the parameters, or parameters and locals, that can be read
- a fetch in the kernel's own terms, such as *%di*, *+8(%sp)* or *$comm*

The _TYPE_ is the variable's own unless given: *u8* to *u64*, *s8* to *s64*, *x8* to *x64*; *u*,
*s* or *x* to keep the size; an array such as *u8[4]*; *symbol*; *string*; or *ustring* for a
user's string seen from the kernel. A type wider than the variable is narrowed to it.
A bare *$retval* is a word in hexadecimal, so give an *int*
the type *s32*.

A value is named after its last member. Names that would clash take the whole expression:
*prev->pid next->pid* become *prev_pid* and *next_pid*.

If a variable cannot be read at the point, mprof lists those that can, and the lines where that one
can. If it can be read in only some copies of the function, the others get an event of their own,
_NAME_*\_1*, without it.

# DEBUG INFORMATION

Debug files are found by build id, as *mprof*(1) describes. Variables, lines and inlined functions
need one; a plain function or return probe does not.

A *vmlinux* or module of another build than the running one is never used to add a probe. If *-k*
or *-m* names one, or if the probe needs debug information and only such files are cached, mprof
adds nothing. It prints both build ids, and the package that has the right file.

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
	List the probes that are defined, everyone's.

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
memory or at the bottom of a register. For any other signed value of these kinds, mprof warns and
says how to convert it. The type *u* asks for the unsigned value, with no warning.

In code from optimizing GCC, a line that was duplicated, as by unrolling, is probed in each copy.
With clang, or if the line is a macro, only its first copy in each instance of the function is.

A library's global that the program also refers to may have been moved into the program, and a probe
in the library then reads its initial value.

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
