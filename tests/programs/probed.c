/* Functions called with known values, for probes to read. Tests find lines by their tags. */

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif

struct point {
	int x, y;
};

struct shape {
	const char *name;
	char label[8];
	struct {
		short c[3];
	} b;
	union {
		long area;
	};
	unsigned sides : 4, colour : 9;
	int grid[2][3];
	struct point *corners;
	struct shape *next;
};

int counter = 41;
struct point origin = { -3, 4 };
char zeroed[16];
static const char *volatile motto = "measure";
__thread int per_thread;

static struct point corners[] = { { 1, 2 }, { 3, 4 } };
static struct shape triangle = { "triangle", .sides = 3, .b.c[2] = 33 };
static struct shape square = {
	"square", "sq",     { { 7, 8, -9 } }, { 1L << 40 }, 4, 300, { { 1, 2, 3 }, { 4, 5, 6 } },
	corners,  &triangle
};

CALLED long scalars(int a, long b, unsigned char c, const char *text, short e, unsigned f,
		    int on_stack, long also_on_stack)
{
	KEEP(text);
	return a + b + c + e + f + on_stack + also_on_stack;
}

CALLED struct shape *follow(struct shape *a)
{
	KEEP(a);
	return a->next;
}

CALLED int by_value(struct point p, double scale)
{
	KEEP(&p);
	return (int)((p.x + p.y) * scale); /* tag: copied */
}

CALLED int consume(int value)
{
	KEEP(value);
	return value + counter;
}

CALLED int locals(int n)
{
	static int calls = 7;
	int product = consume(n) * 3;
	struct point local = { n, product };

	KEEP(&local);
	KEEP(&calls);
	consume(product); /* tag: locals */
	return product + local.x;
}

CALLED void count_down(double unused, int n)
{
	do
		consume(n); /* tag: loop */
	while (--n);
}

CALLED void unrolled(int base)
{
#pragma GCC unroll 3
	for (int i = 0; i < 3; i++) {
		consume(base + i); /* tag: unrolled */
	}
	KEEP(base);
}

INLINE int twice(int amount)
{
	return consume(amount) + amount; /* tag: inlined */
}

CALLED int first_caller(int n)
{
	return twice(n) + 1;
}

CALLED int second_caller(int n)
{
	int doubled = twice(n); /* tag: caller */

	return doubled ^ 5;
}

int main(int argc, char **argv)
{
	zeroed[0] = 'z';
	per_thread = argc;
	KEEP(motto);
	scalars(-argc, 1L << 33, 200, "hello", -5, 6, 77, -88);
	follow(&square);
	by_value((struct point){ 10 + argc, 22 }, 1.5);
	locals(argc + 4);
	count_down(0, argc + 2);
	unrolled(argc * 50);
	first_caller(argc * 100);
	second_caller(argc * 200);
	return 0;
}
