/* What comes out of the pipeline: a record, and what the stages have found out about it. */
#pragma once

#include "util/format/python_frame.h"
#include "util/machine/machine.h"

/* CPU time of the recording's first event that no sample stands for, and when it was spent. */
struct unsampled {
	u64 time;
	u64 from, until;
};

struct item {
	struct record record;
	struct sample sample;       /* for other records, their trailer */
	struct thread *thread;      /* of a sample; or of a READ or EXIT record, if known */
	struct unsampled unsampled; /* what a record other than a sample reveals */
	/* For samples only: */
	struct machine *machine;
	bool unwound; /* its chain is to replace the one in its record, and any stack dump */
};

/* What was mapped at one of a sample's addresses. A guest's processes are not known. */
static inline const struct mapping *item_find(const struct item *item, u64 address, bool in_kernel)
{
	if (in_kernel)
		return space_find(item->machine->kernel, address);
	if (address_is_python(address))
		return space_find(item->machine->python, address);
	return item->machine->pid == HOST_PID ? process_find(item->thread->process, address) : NULL;
}
