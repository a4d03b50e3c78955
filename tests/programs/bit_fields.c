/* Signed bit fields, in memory and in a register, for probes to read. */

struct fields {
	int byte : 8, half : 16, : 8, small : 3, unaligned : 8;
	unsigned plain : 5;
};

struct wide {
	long long first : 8, word : 32;
};

struct pair {
	int low : 16, high : 16;
};

static struct fields fields = { -2, -300, -3, -4, 29 };
static struct wide wide = { -5, -70000 };
static volatile struct pair pair = { -6, -7 };

int in_memory(struct fields *f, struct wide *w);
int in_register(struct pair p);

__attribute__((noinline)) int in_memory(struct fields *f, struct wide *w)
{
	__asm__ volatile("" : : "r"(f), "r"(w) : "memory");
	return f->byte + (int)w->word;
}

__attribute__((noinline)) int in_register(struct pair p)
{
	return p.low * p.high;
}

int main(void)
{
	return !(in_memory(&fields, &wide) + in_register(pair));
}
