/* Moved. */
#pragma once

#include "ui/stdio/stdio.h"
