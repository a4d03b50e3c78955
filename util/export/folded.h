/* Moved. */
#pragma once

#include "util/export/export.h"
