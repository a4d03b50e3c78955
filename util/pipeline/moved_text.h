/*
 * Some programs copy their code to huge pages, and put those where their file was mapped. The
 * kernel reports that as anonymous memory, just as it does JIT code where a library used to be. The
 * bytes in the running process tell the two apart.
 */
#pragma once

#include "util/pipeline/item.h"

/* If the item maps a copy of a file's code, makes it a mapping of the file, kept in `storage`. */
void moved_text_restore(struct machines *machines, struct item *item, struct buffer *storage);
