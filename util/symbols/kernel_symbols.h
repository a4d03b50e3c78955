#include "util/symbols/kallsyms.h"
