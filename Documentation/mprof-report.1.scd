mprof-report(1)

# NAME

mprof-report - show where a recording's time went

# SYNOPSIS

*mprof report* [_OPTION_...]

# DESCRIPTION

Opens a browser when stdin and stdout are a terminal. Otherwise it prints a table. It also prints
one when *TERM* names a terminal that cannot move the cursor, and with *-i -*, *--stdio*, *-g*, *-G*,
*-F*, *-t*, *--show-total-period* or *--header*.

*Self* is the share of samples taken in a function. *Total* adds the samples taken in the functions
that it called, and counts each sample once however deep the recursion. Both are shares of the
samples that pass the filters. Each sample is weighted by its period, which is the time or the
number of events that it stands for. Comment lines above the table tell of lost samples, missed
programs, unnamed code and truncated stacks, and what would help.

The row *[unsampled]*, under a thread's name, is CPU time that no sample saw: see *mprof-record*(1).
It has a period but no samples. It is left out if it is under 2% of the total.

# OPTIONS

*--stdio*, *--tui*
	Print the table, even on a terminal; or open the browser there, which is the default.

*--json*
	Print JSON: for each event its *name*, *samples*, *period*, *lost*, *truncated* and *rows*.
	A row has its sort keys, *samples*, *period* and *total_period*.

*--waits*
	Show where threads were blocked, and who woke them: see *WAITS*.

*--idle*
	Do not set aside the threads that never woke.

*--kernel-side*
	Show the kernel's frames in waits. With *--waits*, it needs *-g*.

*-s*, *--sort* _KEYS_
	Group by *comm*, *pool*, *pid*, *tid*, *cpu*, *machine*, *cmdline*, *dso*, *sym*, *srcline*
	or *srcfile*. The default is *pool,dso,sym*, with *machine* first if there are guests. With
	*--json*, *-t* or *-g folded* it has *comm* in place of *pool*. The heaviest rows come first,
	so a first key of *overhead* changes nothing.

	*comm* is a thread's name. *pool* is the same, but names that differ only by numbers are
	merged, with a star for each number that differs: _worker-1_ and _worker-2_ are _worker-\*_.
	Different programs, such as _sha1sum_ and _sha256sum_, stay apart.

	A source file is shown by its base name. If other sampled files have that name, enough
	directories are added to tell them apart.

	*cmdline* needs *mprof record --args*. On a terminal, a command line that does not fit keeps
	only the arguments that most other runs of its program lack. The tree and the flame graphs
	always show that brief form.

*-F*, *--fields* _LIST_
	The columns: sort keys, which go before those of *-s*, and *overhead* (Self),
	*overhead_children* (Total), *sample* and *period*. Self is always shown, and the numbers come
	first, in that order.

*--children*
	Order by Total.

*--no-children*
	Print only the Self column, and only the rows that have samples of their own. This is the
	quickest report.

*-g*, *--call-graph* [_ORDER_][,_PCT_]
	Add a tree to each row: *caller* goes down to its callees, *callee* up to its callers, and
	*none* adds nothing. The default is *caller* with *--children*, else *callee*. Branches
	below _PCT_ percent (default 0.5) of all samples are left out. More words may follow:

	- *graph*, the default, gives each branch's share of all samples, and *fractal* its share of
	  its parent.
	- *folded* prints each path on a line, as _main;parse;read_. Callers come first, unless
	  *callee* or *--no-children* is given. A function's own samples have their whole stacks.
	- *count* and *period* label a branch with those in place of *percent*.

*-G*, *--inverted*
	The same as *-g caller*.

*-n*, *--show-nr-samples*; *--show-total-period*
	Add a column of sample counts, or of the sums of their periods.

*--max-stack* _N_
	Keep only the innermost _N_ calls of each stack, with what is inlined into them. Total, the
	trees and *--focus* see no further.

*-t*, *--field-separator* _SEP_
	Separate columns by _SEP_, with CSV quoting.

*--percent-limit* _PCT_
	Hide rows, and printed branches, below _PCT_.

*--header*, *--header-only*
	Start with where and how the recording was made, or print only that.

*--stats*
	Count the records by type.

*-D*, *--dump-raw-trace*
	Print every record, then the counts.

*--source-dir* _DIR_, *-M*, *--disassembler-style* _SYNTAX_
	For the browser's *a* key: see *mprof-annotate*(1).

The options for reading a recording, choosing samples and finding binaries are in *mprof*(1).

# FOLDING

Folding hides frames, and never drops a sample. A folded frame's Self goes to the nearest caller that
stays, and its callees appear under that caller. The Total of every other function is unchanged. A
stack's outermost frame has no caller, and so stays. *-d* and *-S* keep a sample if they name the
function that it was taken in, or one that it is folded into.

*Inlined functions* (*--no-inline*, or the key *i*)
	Their Self goes to the function that holds the code.

*A binary* (*--fold*, or the key *b*)
	Its Self goes to the functions that call into it. With *--fold libc.so.6*, the time in
	*malloc* is the Self of whoever allocates. A callback, or the kernel, keeps its own.

*The Python interpreter* (unless *--interpreter-frames*; the key *y*)
	In a stack that has a Python frame, CPython's own C functions fold, so their Self goes to the
	Python function or the extension that called them. Those that lead to the first Python frame
	go too. Extension modules and libraries stay, but modules that are built into the
	interpreter's binary fold with it. Stacks with no Python frame keep all their C functions,
	whose Self and Total then count only those stacks.

*Recursion* (in the browser and the SVG)
	A cycle of calls folds once each of its calls has been drawn: _a;b;a;b;a;c_ is drawn as
	_a;b;a;c_. No function's Self or Total changes, nor its share of any caller or callee. Printed
	trees, folded output and pprof keep whole stacks.

*The callers of the focus* (*--focus*, or the key *f*)
	In the tree, the flame graph and the SVG, each stack starts at its outermost focused function,
	under its thread. No share changes, except that the focused function is never folded. The
	other views still list the callers.

Merging a pool adds up the Self and the Total of its threads' rows.

# WAITS

In a recording made with *--off-cpu*, a thread is always *running*, *blocked*, or *runnable*: waiting
for a CPU. The sum is *wall-clock*, on which the browser opens. Its bars, boxes and strips have a
colour for each state, and the line above the hints gives their totals. The printed table has a
column for each state, which splits the row's Total.

In the browser and the aligned table, a wait's Self belongs to the function that asked to wait, and
*-S* and *-d* match that function. *K* or *--kernel-side* shows the kernel's frames below it. *--json*,
*-t* and *-g folded* always have them.

*--waits* has a row for each stack that was blocked, whichever threads had it: the total, the count,
the mean and the longest wait. A *~* marks a count that is an estimate. A row shows only the frames
that tell it from the others, so *a > b* means that _a_ led to _b_. *-g* prints whole stacks.

Under a row is its main waker: a thread, *[timer]* or *[interrupt]*. *in* is where the waker was when
it ended the wait, and *after* is where it was during the wait. That names a lock's holder even if
unlocking was a tail call. When several threads wait for one lock and each passes it on within
200 µs, its holder counts as the waker of all. Filters choose the waits, and never hide a waker.

A thread is idle if it blocked once and never woke, or woke only because its process exited, and ran
for at most a twentieth as long. The browser and *--waits* set its wait aside, and say so, unless every
wait is of that kind, as in a program that hangs.

*--waits --json* prints the rows, largest total first. A *stack* runs from the root to the last frame
in user code. *wakers* holds those that are known. Notes go to stderr.

```
{"waits": [{"stack": ["main", "read_config", "pthread_mutex_lock"],
  "count": 3, "total_ns": 150000000, "max_ns": 51000000,
  "wakers": [{"comm": "reloader", "stack": ["reload", "pthread_mutex_unlock"],
    "total_ns": 150000000}]}]}
```

# BROWSER

A name that does not fit loses its arguments, and then its outer scopes: *Hasher::write* stands for
*<sip::Hasher<S> as hash::Hasher>::write*. A search looks at whole names, and shows what matched.

The line under the tabs shows the event, the number of samples and the filters in force; *[options]*
stands for the filters given on the command line. Names are coloured by their kind: kernel, JIT or
inlined. *mprof top*, *mprof annotate* and *mprof diff* open the same browser.

*1* Functions
	The table, without any column that is the same in every row. Enter shows a function's
	callers and callees in two panes. There, Enter moves to the selected function and Tab
	changes pane. *s* orders by Self or by Total.

*2* Tree
	Calls from the top down or, after *s*, from the bottom up. The tree starts with its hottest
	path open, and Enter opens the hottest path below a branch. Left and Right close and open
	one level. A function that calls itself is one line. It is marked *(recursive)*, as is one that
	is among its own callers. If a function has only one callee, that callee is not indented.

*3* Flame graph
	The root is at the top. Enter zooms to a frame, and Esc zooms out. A search highlights its
	matches and gives their total share. *n* goes to the next match; if none is wide enough to
	see, it zooms to the heaviest. *s* orders callees by weight or by name. Without colours a
	frame's first character tells its kind, as the legend shows.

*4* Timeline
	A strip shows when each thread was active, on a scale where the busiest moment is full. In
	wall-clock time, waits are shaded. Below the strips are the hottest functions at the
	cursor. Enter keeps only the selected thread. To keep only a range of time, press Space at
	one end and Space or Enter at the other, or drag with the mouse. Tab moves a tick at a time.
	Times are seconds from the first sample: for 1.500-2.000 s, give *--time +1.5,+2*.

	*T* shows processes instead, as a tree in order of birth. Each has a bar from its birth to
	its exit, which is faint if it mostly waited. *s* puts the busiest first, and Enter shows the
	functions of a process's busiest thread. With *record --args* they have command lines.

*5* Chart
	The flame chart: one thread's stacks in time order, under its strip. A call has a box
	wherever it takes most of a column's time, and a dotted line marks calls too brief for that.
	A box goes on across a gap of up to 25 ms between samples; the strip shows such gaps. From
	the timeline, *5* opens the selected thread and any marked range.

	Tab zooms to the next stall, in any thread: a long stay in a call that otherwise has little
	of its caller's time. The 20 that stand out most are ranked, so the later ones may be
	ordinary. *+* and *-* zoom, *<* and *>* pan, and *[* and *]* change thread. Enter zooms to a
	box, and Esc zooms out. Space keeps only the box's thread and time, in every view.

*6* Waits
	The rows of *--waits*, which opens this view on a terminal. Enter shows a row's whole stack
	beside those of its wakers. *L* goes to its longest wait on the timeline. *s* orders by
	total, by longest wait or by count.

[[ *Key*
:[ *Action*
|  arrows, *hjkl*
:  Move
|  PgUp, PgDn, Home, End
:  Move further; also Ctrl-B, Ctrl-F, *g* and *G*
|  Enter
:  Go in
|  Esc, Backspace
:  Clear the search, go back, or undo the last filter
|  */*, *n*, *N*
:  Search as you type, ignoring case, for the heaviest match; next and previous match
|  *c*
:  Show the function's callers and callees
|  *a*
:  Annotate the function
|  *d*
:  Keep only samples taken in this binary
|  *t*
:  Keep only this thread, or the one that is busiest in this function
|  *f*
:  Keep only stacks through this function; the tree and the flame graph start at it
|  *e*
:  Show the next event that has samples, and list the events with their counts
|  *i*
:  Hide or show inlined functions
|  *b*
:  Fold this binary's frames into their callers; Esc undoes it
|  *y*
:  Show or fold the Python interpreter's C functions
|  *P*
:  Split pools into their threads, or merge them
|  *K*
:  Show or fold the kernel's side of waits
|  *I*
:  Show or set aside the threads that never woke
|  *?*
:  Show any warnings, and the keys
|  Ctrl-L
:  Redraw
|  *q*
:  Quit

*d*, *t* and *f* lift their filter when pressed again. A click selects, a second click goes in,
and the wheel scrolls; most terminals select text while Shift is held.

In a diff the first view lists the changes. That list, the top-down tree and the flame graph colour
each change that is beyond sampling noise: red is slower and blue is faster. The trees have the new
recording's shape, so code that is gone shows only in the first view. *C* compares Total in place of
Self. Filters apply to both recordings: a thread stands for all threads of its name, and times count
from each recording's first sample. *e* goes through the events that both have.

# ENVIRONMENT

*NO_COLOR*
	If it is not empty, the browser uses no colours.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Outside a UTF-8 locale the browser draws in ASCII, with *?* for other characters in names.

# EXAMPLES

```
mprof record ./prog
mprof report
mprof report --stdio --children -g --percent-limit 5
mprof report -s srcline --no-children -t ,
```

# SEE ALSO

*mprof*(1), *mprof-annotate*(1), *mprof-diff*(1), *mprof-top*(1)
