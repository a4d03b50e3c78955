// Names that only their scopes tell apart: for probes and, given an argument, for samples.
#include "burn.h"

int count = 100;

namespace net
{
int count = 1, packets = 3;

FRAME int get(int x)
{
	return x + count++;
}
} // namespace net

namespace disk
{
int count = 2, packets = 4;

struct queue {
	static int depth;
	int count;

	FRAME int get()
	{
		return depth++ + count;
	}
};

int queue::depth = 20;

template <typename T> INLINED T twice(T amount)
{
	return amount + amount + packets++;
}
} // namespace disk

namespace
{
struct parser {
	__attribute__((always_inline)) static void run()
	{
		BURN(40);
	}
};

struct writer {
	__attribute__((always_inline)) static void run()
	{
		BURN(40);
	}
};
} // namespace

FRAME static void work()
{
	auto first = []() __attribute__((always_inline))
	{
		BURN(40);
	};
	struct {
		int unnamed;
	} volatile no_lambda = { 1 };

	if (no_lambda.unnamed) {
		auto nested = []() __attribute__((always_inline))
		{
			BURN(40);
		};

		nested();
	}
	auto third = []() __attribute__((always_inline))
	{
		BURN(160);
	};

	parser::run();
	writer::run();
	first();
	third();
}

int main(int argc, char **argv)
{
	auto add = [&](int y) FRAME {
		return y + argc; // tag: lambda
	};
	disk::queue queue = { 7 };

	if (argc > 1)
		work();
	count = net::get(argc) + queue.get() + add(argc + 8);
	count += disk::twice(argc + 4);
	count += (int)disk::twice(argc + 5L);
	return !count;
}
