mprof-completion(1)

# NAME

mprof-completion - print a completion script for bash

# SYNOPSIS

*mprof completion* [*bash*]

# DESCRIPTION

Prints a script that makes bash complete mprof's commands, their options, sort keys, generic events
and the program to run. It is made from the tables that parse the options, so it matches the mprof
that printed it.

*make install* and the Debian package put it where the bash-completion package finds it. Without
that package, put the example below in _~/.bashrc_.

# EXAMPLES

```
source <(mprof completion)
```

# SEE ALSO

*mprof*(1)
