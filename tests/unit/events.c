#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/events/counts.h"

static const char *const plain_cpu[][2] = {
	{ "cpu/type", "4" },
	{ "cpu/format/event", "config:0-7,32-35" },
	{ "cpu/format/umask", "config:8-15" },
	{ "cpu/format/edge", "config:18" },
	{ "cpu/format/ldlat", "config1:0-15" },
	{ "cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "uncore_imc_0/type", "20" },
	{ "uncore_imc_0/cpumask", "0" },
	{ "uncore_imc_0/events/reads", "config=4" },
	{ "uncore_imc_0/events/reads.scale", "0.25" },
	{ "uncore_imc_0/events/reads.unit", "MiB" },
	{ "uncore_imc_1/type", "21" },
	{ "uncore_imc_1/events/reads", "config=5" },
	{ NULL },
};

static const char *const hybrid_cpu[][2] = {
	{ "../../../devices/system/cpu/online", "0-7" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "4-7" },
	{ "cpu_atom/events/mem-loads", "config=0xd0" },
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/events/mem-loads", "config=0xcd" },
	{ "cpu_core/events/slots", "config=0x400" },
	{ NULL },
};

/* Makes a sysfs in the working directory, which each test has to itself. */
static void make_sysfs(const char *const files[][2])
{
	char root[] = "sysfs-XXXXXX";

	assert_non_null(mkdtemp(root));
	setenv("SYSFS_PATH", root, true);
	for (; **files; files++) {
		AUTO_FREE char *path =
			xasprintf("%s/bus/event_source/devices/%s", root, (*files)[0]);
		AUTO(output_drop) struct output output = { 0 };

		for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}
		assert_no_error(output_open(&output, path, 0600));
		fprintf(output.stream, "%s\n", (*files)[1]);
		assert_no_error(output_commit(&output));
	}
}

/* `expected` has NAME=TYPE:CONFIG for each event, after a + if it is a member of a group. */
static void assert_parses(const char *text, const char *expected)
{
	AUTO(event_list_free) struct event_list list = { 0 };
	AUTO_VEC struct buffer found = { 0 };

	assert_no_error(event_list_parse(&list, text));
	vec_foreach(spec, &list.specs)
		buffer_printf(&found, "%s%s%s=%u:%llx", found.len ? " " : "",
			      spec->is_member ? "+" : "", spec->name, spec->attr.type,
			      spec->attr.config);
	assert_string_equal(buffer_text(&found), expected);
}

static struct perf_event_attr last_attr(const char *text)
{
	AUTO(event_list_free) struct event_list list = { 0 };

	assert_no_error(event_list_parse(&list, text));
	return vec_last(&list.specs).attr;
}

static void assert_refused(const char *text, const char *message)
{
	AUTO(event_list_free) struct event_list list = { 0 };

	assert_error_says(event_list_parse(&list, text), message);
}

TEST(events_of_each_kind)
{
	make_sysfs(plain_cpu);
	assert_parses(" Cycles , cs,LLC-store-misses,r1A8,r0x10",
		      "Cycles=0:0 cs=1:3 LLC-store-misses=3:10102 r1A8=4:1a8 r0x10=4:10");
	assert_parses("{cycles,cs},faults", "cycles=0:0 +cs=1:3 faults=1:2");
	assert_parses("cpu/event=0x1c2, umask=3,edge,name='x'/", "x=4:1000403c2");
	assert_parses("mem-loads,cpu/mem-loads,umask=2/,cpu/instructions/",
		      "mem-loads=4:1cd cpu/mem-loads,umask=2/=4:2cd cpu/instructions/=0:1");
	assert_int_equal(last_attr("cpu/mem-loads,ldlat=30/").config1, 30);
	assert_refused("cpu/umask=256/", "does not fit the 8 bits");
	assert_refused("cpu/umsak=1/", "unknown term");
	assert_refused("r10000000000000000", "unknown event");
}

TEST(events_on_several_pmus)
{
	AUTO(event_list_free) struct event_list list = { 0 };

	make_sysfs(plain_cpu);
	assert_parses("reads", "uncore_imc_0/reads/=20:4 uncore_imc_1/reads/=21:5");
	assert_parses("imc/config=1/", "uncore_imc_0/config=1/=20:1 uncore_imc_1/config=1/=21:1");
	assert_no_error(event_list_parse(&list, "uncore_imc_0/reads/"));
	assert_int_equal(list.specs.len, 1);
	assert_string_equal(list.specs.items->unit, "MiB");
	assert_true(list.specs.items->unit_scale == 0.25);
}

TEST(events_on_hybrid_cpus)
{
	make_sysfs(hybrid_cpu);
	assert_parses("cs,cycles:u",
		      "cs=1:3 cpu_atom/cycles/u=0:a00000000 cpu_core/cycles/u=0:400000000");
	assert_parses("r3c/period=9/", "cpu_atom/r3c,period=9/=10:3c cpu_core/r3c,period=9/=4:3c");
	assert_parses("cpu_atom/instructions/", "cpu_atom/instructions/=0:a00000001");
	assert_parses("mem-loads", "cpu_atom/mem-loads/=10:d0 cpu_core/mem-loads/=4:cd");
	assert_parses(
		"{cycles,cs}",
		"cpu_atom/cycles/=0:a00000000 +cpu_atom/cs/=1:3 cpu_core/cycles/=0:400000000 +cpu_core/cs/=1:3");
	assert_parses("{slots,cycles}", "cpu_core/slots/=4:400 +cpu_core/cycles/=0:400000000");
}

TEST(event_modifiers)
{
	make_sysfs(plain_cpu);

	struct perf_event_attr attr = last_attr("cycles:uppG");

	assert_true(!attr.exclude_user && attr.exclude_kernel && attr.exclude_hv);
	assert_true(attr.precise_ip == 2 && attr.exclude_host && !attr.exclude_guest);
	attr = last_attr("{cs,cycles:k}:uD");
	assert_true(!attr.exclude_user && !attr.exclude_kernel && attr.exclude_hv && !attr.pinned);
	assert_true(last_attr("cycles:k/period=5/").exclude_user);
	assert_true(last_attr("cpu/event=1/k").exclude_user);
	assert_refused("cycles:pppp", "at most three");
}

TEST(breakpoint_events)
{
	struct perf_event_attr attr = last_attr("cs,mem:0000000000404040/8:w:u");

	assert_true(attr.bp_addr == 0x404040 && attr.bp_len == 8 && attr.exclude_kernel);
	assert_int_equal(attr.bp_type, HW_BREAKPOINT_W);
	assert_int_equal(last_attr("mem:4096").bp_addr, 4096);
	assert_int_equal(last_attr("{mem:40a0/2,mem:0X10}").bp_type, HW_BREAKPOINT_RW);
}

TEST(any_event_text_parses_or_is_refused)
{
	static const char *const pieces[] = { "cycles",  "cs", "slots", "cpu_core", "mem-loads",
					      "mem:",    "r1", "0x8",   "name=",    "period=",
					      "config=", "{",  "}",     ",",        "/",
					      "/",       ":u", "S",     "'",        " " };

	make_sysfs(hybrid_cpu);
	for (int round = 0; round < 400; round++) {
		AUTO(event_list_free) struct event_list list = { 0 };
		AUTO_VEC struct buffer text = { 0 };

		for (u64 left = 1 + random_below(6); left; left--)
			buffer_add_text(&text, pieces[random_below(ARRAY_SIZE(pieces))]);

		/* Any other colon may mean a tracepoint, and a search of this machine's. */
		if (!starts_with(buffer_text(&text), "mem:") && strchr(text.items, ':'))
			*strchr(text.items, ':') = '/';

		AUTO(error_drop) struct error *err = event_list_parse(&list, buffer_text(&text));

		assert_true(err || (list.specs.len && !list.specs.items->is_member));
	}
}

/* Stands in for the kernel: a counter that reads as given. */
static void add_counter(struct counters *counters, u32 spec, struct raw_count count)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_true(file_write(ends[1], &count, sizeof(count)));
	close(ends[1]);
	vec_push(&counters->all, (struct counter){ ends[0], spec });
}

TEST(counts_are_scaled_and_related)
{
	static const struct {
		struct raw_count raw;
		double count, derived;
		const char *unit;
	} rows[] = {
		{ { 2000000, 8, 8 }, 2, 0.5, "CPUs utilized" },
		{ { 1500000, 8, 2 }, 6e6, 3, "GHz" },
		{ { 4500000, 8, 4 }, 9e6, 1.5, "insn per cycle" },
		{ { 4000, 8, 8 }, 4000, 2, "M/sec" },
		{ { 1000, 8, 8 }, 1000, 25, "of all branches" },
		{ { 40, 8, 8 }, 40, 20, "K/sec" },
		{ { 4, 8, 8 }, 4, 10, "of all accesses" },
		{ { 0, 8, 0 }, 0, 0, NULL },
	};
	AUTO(event_list_free) struct event_list list = { 0 };
	AUTO(counters_close) struct counters counters = { 0 };
	AUTO(counts_free) struct counts counts = { 0 };

	make_sysfs(plain_cpu);
	assert_no_error(event_list_parse(
		&list,
		"task-clock,cycles,instructions,branches,branch-misses,LLC-loads,LLC-load-misses,bus-cycles"));
	counts_init(&counts, &list, &(struct target){ 0 }, SPLIT_NONE);
	for (u32 i = 0; i < ARRAY_SIZE(rows); i++)
		add_counter(&counters, i, rows[i].raw);
	counts_read(&counts, &counters);
	mean_add(&counts.elapsed, 0.004);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct derived derived = counts_derive(&counts, &counts.rows.items[i]);

		assert_int_equal(counts.rows.items[i].count.count, !!rows[i].unit);
		assert_float_equal(counts.rows.items[i].count.value, rows[i].count, 1e-6);
		assert_float_equal(derived.value, rows[i].derived, 1e-6);
		assert_string_equal(derived.unit ?: "", rows[i].unit ?: "");
	}
}
