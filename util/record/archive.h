#include "util/binary/archive.h"
