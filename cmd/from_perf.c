#include "cmd/from_perf.h"

#include "util/base/text.h"

static void check_percentage(const struct option_row *row, const char *value)
{
	usage_choice("percentage", value, (const char *[]){ "relative", NULL });
}

/* Here and below, a list is words with a space between them. */
static const struct {
	const char *commands;
	struct option_row row;
} always_met[] = {
	{ "record", { 'T', "timestamp", NULL, "Record each sample's time" } },
	{ "record", { 'P', "period", NULL, "Record each sample's period" } },
	{ "record", { 0, "sample-cpu", NULL, "Record each sample's CPU" } },
	{ "record", { 'R', "raw-samples", NULL, "Record the fields of tracepoints" } },
	{ "record top", { 0, "no-bpf-event", NULL, "Record no loading of BPF programs" } },
	{ "stat", { 0, "scale", NULL, "Scale the counts of events that take turns" } },
	{ "stat", { 0, "no-merge", NULL, "Give each PMU's event its own line" } },
	{ "report script annotate diff inject buildid-list",
	  { 'f', "force", NULL, "Read a recording whoever owns it" } },
	{ "report annotate diff", { 'm', "modules", NULL, "Name the code of kernel modules" } },
	{ "report script annotate top",
	  { 0, "demangle-kernel", NULL, "Demangle the kernel's names" } },
	{ "report diff top",
	  { 0, "percentage", "relative", "Give shares of what passes the filters",
	    CALL(check_percentage) } },
	{ "list", { 0, "no-desc", NULL, "Print no descriptions" } },
	{ "annotate", { 'l', "print-line", NULL, "Show the source line of the code" } },
};

static const struct answer {
	const char *commands, *words, *text;
} answers[] = {
	{ "mprof", "sched lock",
	  "'mprof record --off-cpu' records waits for locks and for a CPU, and 'mprof report --waits' lists where threads were blocked, and who woke them." },
	{ "mprof", "timechart",
	  "'mprof record --off-cpu', then key 4 in 'mprof report', shows threads over time." },
	{ "mprof", "evlist", "'mprof report --header-only' lists a recording's events." },
	{ "mprof", "trace",
	  "\"mprof stat -e 'syscalls:sys_enter_*' COMMAND\" counts system calls, and strace prints each." },
	{ "mprof", "mem c2c",
	  "Only perf samples memory accesses. 'mprof record -d -e page-faults COMMAND' gives the addresses of faults." },
	{ "mprof", "data",
	  "'mprof report --json', 'mprof export' and 'mprof script' convert a recording." },
	{ "mprof", "kvm", "'mprof record --guest' samples guests, and 'mprof report' shows them." },
	{ "mprof", "kmem",
	  "'mprof record -e kmem:kmalloc COMMAND' shows who allocates in the kernel." },
	{ "mprof", "ftrace",
	  "'mprof probe FUNCTION' makes an event of each call, for 'mprof record -e'." },
	{ "mprof", "config", "mprof has no configuration file, and does not read perf's." },
	{ "mprof", "bench daemon iostat kallsyms kwork test", "Use perf for this." },
	{ "mprof", "--no-pager --paginate",
	  "mprof starts no pager. Pipe its output to one if you like." },
	{ "stat", "-j --json-output",
	  "--json prints one object for all the counters, with fields of its own." },
	{ "stat", "record report",
	  "-o FILE saves the counts, and --json or -x, makes them easy to read back." },
	{ "stat", "--topdown --td-level -M --metrics --metric-only -T --transaction --smi-cost",
	  "Only perf has vendors' metrics. -d adds miss rates, and -e takes raw events." },
	{ "stat", "--per-core --per-die --per-socket --per-node", "-A counts each CPU apart." },
	{ "stat", "--pre --post", "Run those commands and 'mprof stat' from a script." },
	{ "stat", "--log-fd", "-o /dev/fd/N prints to a descriptor." },
	{ "stat", "--summary --interval-clear",
	  "-I prints intervals one below another. Without it, mprof prints the totals." },
	{ "stat", "--no-scale",
	  "A scaled count's line ends with the share that was measured. Ask for fewer events, and none is scaled." },
	{ "stat", "--for-each-cgroup", "Run 'mprof stat -G CGROUP' for each." },
	{ "stat record top", "--group", "Write a group as -e '{A,B}'." },
	{ "stat", "-g", "Write a group as -e '{A,B}'." },
	{ "stat record", "--control", "-D MS and --duration SECS choose when to measure." },
	{ "record top", "-b --branch-any -j --branch-filter --call-graph=lbr",
	  "mprof records no branches. Its default stacks are complete without them." },
	{ "record top", "-u --uid", "-p $(pgrep -u USER) watches a user's processes." },
	{ "record top", "--all-cgroups --namespaces",
	  "-G CGROUP watches one container, and -s pid tells processes apart." },
	{ "record top", "-r --realtime",
	  "Run mprof under chrt, which a command inherits. A larger -m also prevents losses." },
	{ "record",
	  "-W --weight --phys-data --data-page-size --code-page-size -I --intr-regs --user-regs",
	  "Only perf records these fields. -d records data addresses." },
	{ "record",
	  "-S --snapshot --aux-sample --overwrite --switch-output --switch-max-files --max-size",
	  "mprof writes one file, which can be read while it grows. --duration and -z keep it small." },
	{ "record",
	  "--switch-events sched:sched_stat_sleep sched:sched_stat_blocked sched:sched_stat_iowait sched:sched_stat_wait",
	  "--off-cpu records each wait, with its stack and its length." },
	{ "record", "-B --no-buildid",
	  "Build ids are always recorded. -N --no-names skips the work on binaries." },
	{ "record", "--buildid-all --kcore --vmlinux",
	  "A recording holds the names of its code. 'mprof archive' packs the binaries too." },
	{ "record", "--user-callchains --kernel-callchains",
	  "Stacks have both parts. --all-user samples only user code." },
	{ "record", "--per-thread --threads --aio --no-buffering",
	  "Leave it out: mprof has a ring for each CPU, and a thread that drains them." },
	{ "record", "--timestamp-filename", "Name the file with -o." },
	{ "record", "-n --no-samples", "'mprof stat' counts without sampling." },
	{ "record", "--exclude-perf", "Add --filter 'comm != \"mprof\"' after the tracepoint." },
	{ "report top", "--hierarchy",
	  "-s comm or -s dso gives the totals of a level. In the browser, t and d go into one." },
	{ "report", "--show-cpu-utilization", "-s dso sets the kernel's share beside the others." },
	{ "report top", "--ignore-callees",
	  "--no-children -g gathers the callers of each function, and the browser's tree folds recursion." },
	{ "report", "--sort=trace --raw-trace",
	  "'mprof script' prints the fields of tracepoints." },
	{ "report", "-T --threads", "-n -s pid,tid,comm gives each thread's samples." },
	{ "report", "--sort=time --time-quantum",
	  "Key 4 in the browser shows samples over time, and --time 10%/2 reports on one slice." },
	{ "report top", "--sort=period --sort=sample --sort=overhead_children",
	  "Rows are ordered by Self, or by Total with --children. -n adds the samples." },
	{ "report", "-p --parent -x --exclude-other --sort=parent --symbol-filter",
	  "--focus REGEX keeps the stacks through a function, and -S the samples in one." },
	{ "report", "--call-graph=flat", "-g folded prints each path on a line." },
	{ "report", "--call-graph=address --call-graph=srcline",
	  "-g -s sym,srcline tells calls apart by their lines." },
	{ "report", "-b --branch-stack --branch-history --mem-mode --total-cycles",
	  "Only perf reads branch and memory samples." },
	{ "report script annotate", "--itrace",
	  "Only perf decodes hardware traces. perf inject --itrace turns them into samples." },
	{ "report", "-U --hide-unresolved",
	  "Unnamed code has one row for each function, in brackets. -d keeps only the binaries that you name." },
	{ "report script", "-I --show-info",
	  "--header says where and how the recording was made." },
	{ "report", "--tasks --mmaps",
	  "'mprof script --show-task-events --show-mmap-events' prints them." },
	{ "report annotate", "--group", "Each event has its own table. -e chooses one." },
	{ "report top", "-w --column-widths",
	  "Columns fit their text, and names are whole in a pipe. -t SEP separates them for programs." },
	{ "report diff top", "--percentage=absolute",
	  "Percentages are always of the samples that pass the filters." },
	{ "report annotate", "--stdio-color --gtk",
	  "Printed output has no colours. The browser has." },
	{ "report top", "--source --asm-raw --objdump",
	  "Key a in the browser annotates a function, and so does 'mprof annotate'." },
	{ "report annotate top", "--prefix --prefix-strip",
	  "--source-dir DIR looks for source files under another directory." },
	{ "report script annotate", "--full-source-path -P --full-paths",
	  "A source file is shown with as much of its path as tells it from the others." },
	{ "script", "report record flamegraph stackcollapse gecko",
	  "'mprof export' writes folded stacks, and 'mprof export --format svg' a flame graph. The Firefox Profiler reads 'mprof script -F +pid'." },
	{ "script", "-s --script -g --gen-script -l --list --dlfilter",
	  "mprof runs no scripts. Pipe 'mprof script -F LIST' or 'mprof report --json' to yours." },
	{ "script", "--fields=trace: --fields=sw: --fields=hw:",
	  "-F is for all events. Choose those of one type with -e." },
	{ "script", "--header-only", "'mprof report --header-only' prints the header." },
	{ "script annotate diff", "-D --dump-raw-trace", "'mprof report -D' prints every record." },
	{ "script", "--show-switch-events",
	  "'mprof record --off-cpu' makes a sample of each wait." },
	{ "script",
	  "--insn-trace --call-trace --call-ret-trace --xed --fields=brstack --fields=brstacksym --fields=insn --fields=flags",
	  "Only perf reads branches and hardware traces." },
	{ "annotate", "-n --show-nr-samples --show-total-period --percent-type --percent-limit",
	  "Each line has its share of the function, whose samples are counted in the heading." },
	{ "annotate", "--asm-raw --objdump",
	  "mprof has its own disassembler. -M intel changes its syntax." },
	{ "diff",
	  "--compute -c=delta -c=delta-abs -c=ratio -c=wdiff: -c=cycles -p --period -F --formula -o --order -b --baseline-only",
	  "mprof compares the time spent, largest change first. --json has the figures of both sides." },
	{ "diff", "-t --field-separator", "--json is the output for programs." },
	{ "top", "--sym-annotate", "Key a in the browser annotates the selected function." },
	{ "top", "-z --zero", "--half-life 0.1 forgets old samples quickly." },
	{ "top", "-f --count-filter", "--percent-limit PCT hides small rows." },
	{ "top", "--fields --show-total-period",
	  "-s chooses the columns, and -n adds the samples." },
	{ "list", "metric metricgroup sdt --details --long-desc",
	  "Only perf lists vendors' events, metrics and SDT markers. A vendor's event can be given by its raw code." },
	{ "probe", "-n --dry-run", "-D PROBE prints the definitions, and changes nothing." },
	{ "probe", "--filter", "-F PATTERN lists the functions that match." },
	{ "inject", "-j --jit",
	  "Leave this step out: every command reads jitdump files directly." },
	{ "inject", "-s --sched-stat",
	  "'mprof record --off-cpu' records each wait, with its stack and its length." },
};

static bool list_has(const char *list, const char *word)
{
	while (*list) {
		size_t length = strcspn(list, " ");

		if (length == strlen(word) && starts_with(list, word))
			return true;
		list += length + !!list[length];
	}
	return false;
}

void from_perf_add_options(struct option_table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(always_met); i++)
		if (list_has(always_met[i].commands, table->command_name))
			options_add_rows(table, HEADING_ALWAYS, &always_met[i].row, 1);
}

static const char *find_answer(const char *command, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++)
		if (list_has(answers[i].commands, command) && list_has(answers[i].words, word))
			return answers[i].text;
	return NULL;
}

struct error *from_perf_explain(struct error *err, const char *command, const char *word)
{
	const char *answer = err ? find_answer(command, word) : NULL;

	return answer ? error_hint(err, "%s", answer) : err;
}

void from_perf_refuse(const char *command, const char *word)
{
	if (!find_answer(command, word))
		return;

	struct error *err = strcmp(command, "mprof")
				    ? error_usage("'perf %s %s' is not supported", command, word)
				    : error_usage("'perf %s' is not supported", word);

	usage_check(from_perf_explain(err, command, word));
}
