/* Unit tests: TEST(name) { ... } in any file here is found and run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/base/error.h"

void unit_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		unit_register(#name, name);                            \
	}                                                              \
	static void name(void **state)

/* A number below `limit`, from a sequence that starts again with each test. */
u64 random_below(u64 limit);
void assert_no_error(struct error *err);
/* Frees the error. */
void assert_error_says(struct error *err, const char *text);
