#include "util/binary/demangle.h"
