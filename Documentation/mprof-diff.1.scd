mprof-diff(1)

# NAME

mprof-diff - show what got slower or faster between two recordings

# SYNOPSIS

*mprof diff* [_OPTION_...] [_OLD_ [_NEW_]]

# DESCRIPTION

Compares the time spent in each function itself, largest change first. It compares amounts, not
shares, so one function getting slower does not make the others look faster. The two recordings
should therefore be of the same work.

_OLD_ is _perf.data.old_ and _NEW_ is _perf.data_ unless they are named, so after two runs of
*mprof record* it needs no arguments. On a terminal it opens the browser of *mprof-report*(1), with
the differences coloured. In the table, *Overall* is a change as a share of the old total, and
*Verdict* is empty unless the change exceeds sampling noise.

Functions are matched by name, whatever their binary, path or address. A compiler's copies and
pieces, such as _parse.isra.0_ and _parse.cold_, count as _parse_. Code without names is matched by
address if both recordings have the same build of its binary. Otherwise all of that binary's unnamed
code forms one row. Source files are matched by the ends of their paths and by the functions in
them, so the two builds may be in different directories. If both recordings have *[unsampled]* time,
it is compared as the number of samples that so much time would have had.

The recordings may have different rates, but must have an event in common. The first event that both
have is compared, unless *-e* chooses another. *cpu-clock* in one can be compared with *task-clock*
in the other.

# OPTIONS

*-s*, *--sort* _KEYS_
	Match rows by these keys of *mprof-report*(1). The default is *sym*.

*--children*
	Compare Total, not Self; in the browser, press *C*. The columns and the JSON fields are the
	same. A change in a function's Total shows in all of its callers too, so a caller is listed
	after a callee that has at least two thirds of its change, if both recordings have that call.
	The first row is then usually the function that was changed, not *malloc* or *main*.

*--fail-over* _PCT_
	Exit with 1 if a row, or the total, grew significantly and by more than _PCT_ percent of the
	old total. A function that was renamed, or whose work moved into another, counts as growth
	in its new row. Implies *--stdio*.

*--percent-limit* _PCT_
	End the table at the last change of at least _PCT_ percent of the old total.
	*--fail-over* still sees the others.

*--stdio*
	Print the table, even on a terminal.

*--json*
	Print an object with *event* and *rows*. The object and each of its rows have *old_period*,
	*new_period*, *old_samples*, *new_samples* and *significant*. A row also has the sort keys.

*--source-dir* _DIR_, *-M*, *--disassembler-style* _STYLE_
	For annotating in the browser, as in *mprof-annotate*(1).

The options for choosing samples and finding binaries are in *mprof*(1). They apply to both
recordings.

# SIGNIFICANCE

Sample counts are taken as Poisson. If a row cost the same in both recordings, its samples would
split between them binomially, in the ratio of the two rates. mprof applies the two-sided
likelihood-ratio test to that split, with a continuity correction. Where periods vary, a row counts
as (sum of periods)^2 / (sum of squared periods) samples. A change is significant if the chance of
sampling alone causing it is below 1%/(_N_+1), where _N_ is the number of rows (the Bonferroni
correction). So at most about one comparison in a hundred marks any change that is only sampling
noise.

In a table of 100 rows at equal rates, a function with 100 samples must grow by about 65% to be
marked, one with 1,000 by 18%, and one with 10,000 by 6%. To detect smaller changes, record for
longer or with a higher *-F*. A sample of *offcpu-time* is one wait, so a few long waits are rarely
marked.

The test does not cover noise from run to run. A busier machine, another clock speed or colder
caches make a program truly slower, and *diff* will say so. Compare two recordings of unchanged work
first, and set *--fail-over* above what they show.

# EXAMPLES

```
mprof record -o old.data ./prog 100
mprof record -o new.data ./prog 300
mprof diff --stdio old.data new.data
mprof diff --stdio --children old.data new.data
mprof diff --fail-over 5 old.data new.data || echo slower
mprof export --base old.data -i new.data -o change.svg
```

# SEE ALSO

*mprof*(1), *mprof-report*(1), *mprof-export*(1)
