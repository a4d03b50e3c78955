#include "util/binary/runtime.h"

#include <fnmatch.h>

#include "util/binary/cpython.h"

#define STACK_TOO_DEEP "The copy of the stack ran out, or the code has no unwind tables."
/* An Erlang without a JIT refuses to start with this flag, so only later releases are given it. */
#define ERLANG_FLAGS(release)                                     \
	{                                                         \
		"ERL_OTP" #release "_FLAGS", "+JPperf true", true \
	}

const struct runtime go_runtime = {
	.name = "Go",
	.for_stacks = STACK_TOO_DEEP,
};

/* A setting must do no harm to a version that lacks it. Where none can be so, there is advice. */
static const struct runtime runtimes[] = {
	{
		.name = "Python",
		.files = { "python", "python[23]*", "libpython[23]*.so*" },
		.settings = { { "PYTHONPERFSUPPORT", "1" } },
		.is_interpreter = true,
		.for_names =
			"'sudo mprof record' shows them for CPython " CPYTHON_VERSIONS
			", with the default --call-graph, if mprof was built with clang and libbpf. Otherwise --jit does from 3.12 on.",
	},
	{
		.name = "Node.js",
		.files = { "node", "nodejs", "libnode.so*" },
		.settings = { { "NODE_OPTIONS",
				"--perf-basic-prof --interpreted-frames-native-stack", true } },
		.for_names = "Start node under 'mprof record --jit', or with --perf-basic-prof.",
		.for_stacks = STACK_TOO_DEEP,
	},
	{
		.name = "Java",
		.files = { "libjvm.so" },
		/*
		 * Its map lists only the code that is there at the end, so none may be freed. Java
		 * 8 ignores unknown options only in a variable that it reads after being told to.
		 */
		.settings = { { "JAVA_TOOL_OPTIONS",
				"-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer -XX:-MethodFlushing",
				true },
			      { "_JAVA_OPTIONS",
				"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit", true } },
		.is_jvm = true,
		.for_names =
			"Start Java 17 or later under 'mprof record --jit', or attach to it with --jit -p.",
		.for_stacks =
			"Java's stacks are longest with -XX:+PreserveFramePointer, which 'mprof record --jit' sets.",
	},
	{
		.name = ".NET",
		.files = { "libcoreclr.so" },
		/*
		 * Only its jitdump names precompiled code. .NET 10 gives that up at the first block
		 * of stubs, unless it lists each stub by itself.
		 */
		.settings = { { "DOTNET_PerfMapEnabled", "1" },
			      { "DOTNET_PerfMapStubGranularity", "2" } },
		.for_names =
			"Start .NET under 'mprof record --jit', or with DOTNET_PerfMapEnabled=1.",
		.for_stacks = STACK_TOO_DEEP,
	},
	{
		.name = "Erlang",
		.files = { "beam.smp" },
		.settings = { ERLANG_FLAGS(25), ERLANG_FLAGS(26), ERLANG_FLAGS(27),
			      ERLANG_FLAGS(28), ERLANG_FLAGS(29), ERLANG_FLAGS(30),
			      ERLANG_FLAGS(31), ERLANG_FLAGS(32) },
		.for_names = "Start Erlang under 'mprof record --jit', or with '+JPperf true'.",
		.for_stacks =
			"Each Erlang process has a stack of its own, which does not lead back to its thread's.",
	},
	{
		.name = "Julia",
		.files = { "libjulia*.so*" },
		.settings = { { "ENABLE_JITPROFILING", "1" } },
		.for_names =
			"Start Julia under 'mprof record --jit', or with ENABLE_JITPROFILING=1.",
		.for_stacks = STACK_TOO_DEEP,
	},
	{
		.name = "Wasmtime",
		.files = { "wasmtime" },
		.for_names = "Run wasmtime with --profile=perfmap.",
		.for_stacks = STACK_TOO_DEEP,
	},
	{
		.name = "Ruby",
		.files = { "ruby", "ruby[0-9]*", "libruby*.so*" },
		.is_interpreter = true,
		.for_names =
			"From Ruby 3.3, 'ruby --yjit-perf' names the methods that YJIT compiles.",
	},
	{
		.name = "PHP",
		.files = { "php", "php[0-9]*", "php-[cf][gp][im]*", "libphp*.so" },
		.is_interpreter = true,
		.for_names =
			"With PHP's JIT on, '-d opcache.jit_debug=16' names the functions that it compiles.",
	},
	{
		.name = "Perl",
		.files = { "perl", "perl5*", "libperl.so*" },
		.is_interpreter = true,
	},
	{
		.name = "Lua",
		.files = { "lua", "lua5*", "luajit*", "liblua*.so*" },
		.is_interpreter = true,
	},
};

const struct runtime *const python_runtime = &runtimes[0];

const struct runtime *runtime_of_file(const char *name)
{
	for (const struct runtime *runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes);
	     runtime++)
		for (size_t i = 0; i < ARRAY_SIZE(runtime->files) && runtime->files[i]; i++)
			if (*runtime->files[i] == *name && !fnmatch(runtime->files[i], name, 0))
				return runtime;
	return NULL;
}

static void apply(const struct runtime_setting *setting)
{
	const char *users = getenv(setting->name);

	if (!users || !*users) {
		setenv(setting->name, setting->value, true);
	} else if (setting->is_list) {
		AUTO_FREE char *both = xasprintf("%s %s", setting->value, users);

		setenv(setting->name, both, true);
	}
}

void runtimes_set_environment(void)
{
	for (const struct runtime *runtime = runtimes; runtime < runtimes + ARRAY_SIZE(runtimes);
	     runtime++)
		for (size_t i = 0; i < ARRAY_SIZE(runtime->settings); i++)
			if (runtime->settings[i].name)
				apply(&runtime->settings[i]);
}
