#include "ui/tui/screen.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <term.h>
#include <unistd.h>

#include "util/base/shorten.h"

enum {
	OWN = -1,         /* the terminal's own colour */
	ESCAPE_DELAY = 10 /* milliseconds to wait for the rest of a key's sequence */
};

/* Text colours are middle tones, which can be read on dark and on light backgrounds. */
static const struct look {
	short of_256[2], of_8[2];
	attr_t with_colour, without;
} looks[STYLE_COUNT] = {
#define TEXT(rich, basic)  \
	{ rich, OWN },     \
	{                  \
		basic, OWN \
	}
#define BOX(rich, basic)           \
	{ 16, rich },              \
	{                          \
		COLOR_BLACK, basic \
	}
	[STYLE_PLAIN] = { TEXT(OWN, OWN) },
	[STYLE_DIM] = { TEXT(244, OWN) },
	[STYLE_BOLD] = { TEXT(OWN, OWN), A_BOLD, A_BOLD },
	[STYLE_TABS] = { { 253, 24 }, { COLOR_WHITE, COLOR_BLUE }, 0, A_REVERSE },
	[STYLE_CURRENT_TAB] = { BOX(153, COLOR_CYAN), 0, A_BOLD },
	[STYLE_HEADING] = { TEXT(32, OWN), A_BOLD, A_BOLD },
	[STYLE_NOTICE] = { TEXT(166, COLOR_MAGENTA), 0, A_BOLD },
	[STYLE_WARM] = { TEXT(172, OWN) },
	[STYLE_HOT] = { TEXT(167, COLOR_RED), A_BOLD, A_BOLD },
	[STYLE_BAR] = { TEXT(173, COLOR_RED) },
	[STYLE_BETTER] = { TEXT(33, COLOR_CYAN), A_BOLD, A_BOLD },
	[STYLE_MATCH] = { BOX(213, COLOR_MAGENTA), 0, A_BOLD | A_UNDERLINE },
	[STYLE_RANGE] = { { 24, 153 }, { COLOR_BLUE, COLOR_CYAN }, 0, A_REVERSE },
	[STYLE_RUNNING] = { TEXT(173, COLOR_YELLOW) },
	[STYLE_BLOCKED] = { TEXT(68, COLOR_CYAN) },
	[STYLE_RUNNABLE] = { TEXT(71, COLOR_GREEN) },
	[STYLE_USER] = { TEXT(OWN, OWN) },
	[STYLE_KERNEL] = { TEXT(33, COLOR_MAGENTA) },
	[STYLE_JIT] = { TEXT(71, COLOR_GREEN) },
	[STYLE_INLINED] = { TEXT(37, COLOR_CYAN) },
	/* clang-format off */
	[STYLE_BOX] = { BOX(215, COLOR_YELLOW) }, { BOX(209, COLOR_YELLOW) }, { BOX(221, COLOR_YELLOW) },
	{ BOX(111, COLOR_RED) }, { BOX(75, COLOR_RED) }, { BOX(147, COLOR_RED) },
	{ BOX(114, COLOR_GREEN) }, { BOX(149, COLOR_GREEN) }, { BOX(77, COLOR_GREEN) },
	{ BOX(116, COLOR_CYAN) }, { BOX(152, COLOR_CYAN) }, { BOX(80, COLOR_CYAN) },
	[STYLE_BOX_NEUTRAL] = { BOX(250, COLOR_WHITE) },
	{ BOX(224, COLOR_RED) }, { BOX(217, COLOR_RED) }, { BOX(203, COLOR_RED) },
	{ BOX(153, COLOR_CYAN) }, { BOX(111, COLOR_CYAN) }, { BOX(69, COLOR_CYAN) },
	[STYLE_BOX_STATE] = { BOX(215, COLOR_YELLOW) }, { BOX(209, COLOR_YELLOW) }, { BOX(221, COLOR_YELLOW) },
	{ BOX(111, COLOR_CYAN) }, { BOX(75, COLOR_CYAN) }, { BOX(153, COLOR_CYAN) },
	{ BOX(114, COLOR_GREEN) }, { BOX(149, COLOR_GREEN) }, { BOX(77, COLOR_GREEN) },
	/* clang-format on */
};

static const int fatal_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV };

static struct {
	SCREEN *screen;
	bool unicode, colours;
	struct sigaction previous[ARRAY_SIZE(fatal_signals)];
	volatile sig_atomic_t must_suspend;
} terminal;

bool screen_is_usable(void)
{
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
	    setupterm(NULL, STDOUT_FILENO, &found) != OK)
		return false;

	bool usable = cursor_address;

	del_curterm(cur_term);
	return usable;
}

static void restore(void)
{
	if (terminal.screen)
		endwin();
}

static void restore_and_die(int number)
{
	restore();
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &terminal.previous[i], NULL);
	raise(number);
}

static void set_blocked(int number, bool blocked)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	pthread_sigmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &only, NULL);
}

/* Curses has a handler of its own, but then ignores a Ctrl-Z that comes during a redraw. */
static void ask_to_suspend(int number)
{
	terminal.must_suspend = true;
}

static void suspend(void)
{
	terminal.must_suspend = false;
	endwin();
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	set_blocked(SIGTSTP, false); /* mprof stops here */
	set_blocked(SIGTSTP, true);
	signal(SIGTSTP, ask_to_suspend);
	doupdate();
}

static void choose_colours(void)
{
	const char *refusal = getenv("NO_COLOR");

	terminal.colours = !(refusal && *refusal) && has_colors() && start_color() == OK &&
			   use_default_colors() == OK;
	for (int style = 1; terminal.colours && style < STYLE_COUNT; style++) {
		const short *pair = COLORS == 256 ? looks[style].of_256 : looks[style].of_8;

		init_pair((short)style, pair[0], pair[1]);
	}
}

void screen_open(void)
{
	setlocale(LC_CTYPE, "");
	terminal.unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		sigaction(fatal_signals[i], NULL, &terminal.previous[i]);
		if (terminal.previous[i].sa_handler != SIG_IGN)
			sigaction(fatal_signals[i],
				  &(struct sigaction){ .sa_handler = restore_and_die }, NULL);
	}
	atexit(restore);
	/* Otherwise curses would believe these over the terminal, even after a resize. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	set_blocked(SIGTSTP, true);
	set_blocked(SIGWINCH, true);
	if (signal(SIGTSTP, ask_to_suspend) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
	terminal.screen = newterm(NULL, stdout, stdin);
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	choose_colours();
}

void screen_close(void)
{
	restore();
	signal(SIGTSTP, SIG_DFL);
	set_blocked(SIGTSTP, false);
	delscreen(TAKE(terminal.screen));
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &terminal.previous[i], NULL);
}

int screen_width(void)
{
	return COLS;
}

int screen_height(void)
{
	return LINES;
}

bool screen_has_colours(void)
{
	return terminal.colours;
}

const char *glyph(const char *unicode, const char *ascii)
{
	return terminal.unicode ? unicode : ascii;
}

void screen_erase(void)
{
	erase();
}

void screen_show(void)
{
	refresh();
}

/* These signals are let in only here, so that none is missed by coming just before the wait. */
void screen_await_input(int milliseconds)
{
	struct timespec limit = { milliseconds / 1000, milliseconds % 1000 * NSEC_PER_MSEC };
	sigset_t mask;

	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	sigdelset(&mask, SIGTSTP);
	sigdelset(&mask, SIGWINCH);
	ppoll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, milliseconds < 0 ? NULL : &limit, &mask);
	if (terminal.must_suspend)
		suspend();
}

void screen_invalidate(void)
{
	clearok(curscr, true);
}

/* Replaces each character that the locale cannot show with a '?' for each of its columns. */
static void add_as_ascii(const char *text)
{
	while (*text) {
		char character[5] = { *text++ };

		for (size_t i = 1; i < 4 && (*text & 0xc0) == 0x80; i++)
			character[i] = *text++;
		for (size_t left = text_width(character); left; left--)
			addch(*character & 0x80 ? '?' : *character);
	}
}

void screen_restyle(int y, int x, int width, enum style style)
{
	if (terminal.colours && width > 0)
		mvchgat(y, x, width, looks[style].with_colour, (short)style, NULL);
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	AUTO_VEC struct buffer clipped = { 0 };
	const struct look *look = &looks[style];
	size_t width = text_add_clipped(&clipped, text, pen_room(pen));

	if (width && move(pen->y, pen->x) == OK) {
		if (pen->selected)
			attr_set(A_REVERSE, 0, NULL);
		else if (terminal.colours)
			attr_set(look->with_colour, (short)style, NULL);
		else
			attr_set(look->without, 0, NULL);
		if (terminal.unicode)
			addstr(buffer_text(&clipped));
		else
			add_as_ascii(buffer_text(&clipped));
	}
	pen->x += (int)width;
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);

	va_end(args);
	pen_put(pen, style, text);
}

void pen_repeat(struct pen *pen, enum style style, const char *text, int count)
{
	AUTO_VEC struct buffer run = { 0 };

	for (count = MIN(count, pen_room(pen)); count > 0; count--)
		buffer_add_text(&run, text);
	pen_put(pen, style, buffer_text(&run));
}

static const char *sought = "";

void screen_seek(const char *text)
{
	sought = text;
}

void pen_name(struct pen *pen, enum style style, const char *name, int width)
{
	AUTO_VEC struct buffer text = { 0 };

	name_add_showing(&text, name, sought, MIN(MAX(width, 0), pen_room(pen)));
	pen_put(pen, style, buffer_text(&text));
}

void pen_cell(struct pen *pen, enum style style, const char *name, int width)
{
	int end = pen->x + width;

	pen_name(pen, style, name, width);
	pen_repeat(pen, style == STYLE_MATCH ? STYLE_PLAIN : style, " ", end - pen->x);
}
