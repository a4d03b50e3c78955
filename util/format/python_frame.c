#include "util/format/python_frame.h"

#include <sys/mman.h>

#include "util/base/text.h"

#define PREFIX "[python] "

void python_function_write(struct buffer *out, const struct header *header,
			   const struct python_function *function, u64 time)
{
	AUTO_FREE char *path = xasprintf(PREFIX "%s %s", function->name, function->file);

	/* To other readers it is data, in a process that does not exist. */
	mmap_record_write(out, header,
			  &(struct mmap_record){ .pid = -1,
						 .tid = -1,
						 .start = python_address(function->number, 0),
						 .size = BIT(PYTHON_LINE_BITS),
						 .offset = strlen(function->name),
						 .protection = PROT_READ,
						 .cpumode = PERF_RECORD_MISC_USER,
						 .path = path,
						 .time = time });
}

bool python_function_parse(const struct mmap_record *mmap, struct buffer *scratch,
			   struct python_function *out)
{
	if (mmap->pid != -1 || !address_is_python(mmap->start) || !starts_with(mmap->path, PREFIX))
		return false;

	const char *name = mmap->path + strlen(PREFIX);
	u64 name_length = mmap->offset;

	if (name_length >= strlen(name))
		return false;
	buffer_add(scratch, name, name_length);
	*out = (struct python_function){ python_address_function(mmap->start), buffer_text(scratch),
					 name + name_length + 1 };
	return true;
}
