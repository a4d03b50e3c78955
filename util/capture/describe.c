/* The features that say where, when and how a recording was made. */
#include "util/capture/existing.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/format/feature.h"

static void describe_cpu(struct buffer *out)
{
	FILE *info = fopen("/proc/cpuinfo", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	/* Only as far as the first CPU: the kernel asks each one for its speed. */
	while (info && !out->len && getline(&line, &capacity, info) > 1) {
		char *value = strstr(line, ": ");

		if (value && starts_with(line, "model name"))
			feature_write_string(out, strsep(&(char *){ value + 2 }, "\n"));
	}
	if (info)
		fclose(info);
}

static void describe_groups(struct buffer *out, const struct event_list *events, size_t count)
{
	AUTO_VEC struct buffer groups = { 0 };
	u32 group_count = 0;

	for (size_t leader = 0, end; leader < count; leader = end) {
		for (end = leader + 1; end < count && events->specs.items[end].is_member;)
			end++;
		if (end - leader == 1)
			continue;
		feature_write_string(&groups, "{anon_group}");
		buffer_add_u32(&groups, leader);
		buffer_add_u32(&groups, end - leader);
		group_count++;
	}
	if (group_count) {
		buffer_add_u32(out, group_count);
		buffer_add(out, groups.items, groups.len);
	}
}

void describe_recording(struct header *header, const struct event_list *events,
			char *const *command_line)
{
	struct buffer *features = header->features;
	struct utsname system;
	struct sysinfo memory;
	u32 arguments = 0;

	uname(&system);
	sysinfo(&memory);
	feature_write_string(&features[FEATURE_HOSTNAME], system.nodename);
	feature_write_string(&features[FEATURE_OS_RELEASE], system.release);
	feature_write_string(&features[FEATURE_VERSION], "mprof " MPROF_VERSION);
	feature_write_string(&features[FEATURE_ARCH], system.machine);
	buffer_add_u32(&features[FEATURE_CPU_COUNT], sysconf(_SC_NPROCESSORS_CONF));
	buffer_add_u32(&features[FEATURE_CPU_COUNT], sysconf(_SC_NPROCESSORS_ONLN));
	buffer_add_u64(&features[FEATURE_TOTAL_MEMORY],
		       (u64)memory.totalram * memory.mem_unit / 1024);
	describe_cpu(&features[FEATURE_CPU_DESCRIPTION]);
	describe_groups(&features[FEATURE_GROUPS], events, header->events.len);

	while (command_line && command_line[arguments])
		arguments++;
	buffer_add_u32(&features[FEATURE_COMMAND_LINE], arguments);
	for (u32 i = 0; i < arguments; i++)
		feature_write_string(&features[FEATURE_COMMAND_LINE], command_line[i]);

	buffer_add_u32(&features[FEATURE_PMUS], events->pmus.len);
	vec_foreach(pmu, &events->pmus) {
		buffer_add_u32(&features[FEATURE_PMUS], pmu->type);
		feature_write_string(&features[FEATURE_PMUS], pmu->name);
	}

	buffer_add_u32(&features[FEATURE_CLOCK], 1); /* version */
	buffer_add_u32(&features[FEATURE_CLOCK], CLOCK_MONOTONIC);
	buffer_add_u64(&features[FEATURE_CLOCK], clock_now(CLOCK_REALTIME));
	buffer_add_u64(&features[FEATURE_CLOCK], clock_now(CLOCK_MONOTONIC));
}
