/*
 * scatter <KALLSYMS: writes samples at and after the start of each function of each module.
 * They can follow a recording in pipe form whose samples have IP, TID, TIME, and ID or CPU.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

struct sample {
	struct perf_event_header header;
	__u64 ip;
	__u32 pid, tid;
	__u64 time, id_and_cpu[2];
};

int main(void)
{
	static const int distances[] = { 0, 100 };
	struct sample sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof(sample) },
				 .time = 1ULL << 50 };
	char line[1024], type;
	__u64 start;

	while (fgets(line, sizeof(line), stdin)) {
		if (!strchr(line, '[') || sscanf(line, "%llx %c", &start, &type) != 2 ||
		    !strchr("tT", type))
			continue;
		for (size_t i = 0; i < sizeof(distances) / sizeof(*distances); i++) {
			sample.ip = start + distances[i];
			sample.time++;
			fwrite(&sample, sizeof(sample), 1, stdout);
		}
	}
	return 0;
}
