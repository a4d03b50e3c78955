#include "ui/tui/keys.h"

#include <curses.h>
#include <limits.h>
#include <unistd.h>
#include <wchar.h>

#include "ui/tui/screen.h"

#define CONTROL(letter) ((letter)&0x1f)

enum {
	ESCAPE = 27,
	DELETE = 127
};

const struct binding bindings[] = {
	[ACTION_FUNCTIONS] = { { '1' },
			       "1 2 3 4 5",
			       "Functions, Tree, Flame graph, Timeline, flame Chart" },
	[ACTION_TREE] = { { '2' } },
	[ACTION_FLAME] = { { '3' } },
	[ACTION_TIMELINE] = { { '4' } },
	[ACTION_CHART] = { { '5' } },
	[ACTION_WAITS] = { { '6' }, "6", "Waits: where threads were blocked, and who woke them" },
	[ACTION_UP] = { { KEY_UP, 'k' }, "arrows hjkl", "Move; close or open a branch" },
	[ACTION_DOWN] = { { KEY_DOWN, 'j' } },
	[ACTION_LEFT] = { { KEY_LEFT, 'h' } },
	[ACTION_RIGHT] = { { KEY_RIGHT, 'l' } },
	[ACTION_PAGE_UP] = { { KEY_PPAGE, CONTROL('b') }, "PgUp PgDn", "Move by a page" },
	[ACTION_PAGE_DOWN] = { { KEY_NPAGE, CONTROL('f') } },
	[ACTION_HOME] = { { KEY_HOME, 'g' }, "Home End", "Go to the start or the end" },
	[ACTION_END] = { { KEY_END, 'G' } },
	[ACTION_ENTER] = { { '\r', '\n', KEY_ENTER },
			   "Enter",
			   "Go in: callers and callees, open, zoom, select, follow" },
	[ACTION_BACK] = { { ESCAPE, '\b' }, "Esc", "Go back, or undo the last filter" },
	[ACTION_NEXT] = { { '\t' },
			  "Tab Shift-Tab",
			  "Next or previous hot line or stall; the other pane" },
	[ACTION_PREVIOUS] = { { KEY_BTAB } },
	[ACTION_SEARCH] = { { '/' }, "/ n N", "Search as you type; next match, previous match" },
	[ACTION_NEXT_MATCH] = { { 'n' } },
	[ACTION_PREVIOUS_MATCH] = { { 'N' } },
	[ACTION_SORT] = { { 's' },
			  "s",
			  "Sort otherwise; turn the tree over; source or instructions" },
	[ACTION_CALLERS] = { { 'c' }, "c", "Show the function's callers and callees" },
	[ACTION_ANNOTATE] = { { 'a' }, "a", "Annotate the function" },
	[ACTION_MARK] = { { ' ' },
			  "Space",
			  "Start and end a range of time; in the chart, only this call" },
	[ACTION_PROCESSES] = { { 'T' },
			       "T",
			       "The timeline as a tree of processes; again for threads" },
	[ACTION_ZOOM_IN] = { { '+', '=' },
			     "+ - < > [ ]",
			     "In the chart: zoom, pan, previous or next thread" },
	[ACTION_ZOOM_OUT] = { { '-' } },
	[ACTION_PAN_LEFT] = { { '<', ',' } },
	[ACTION_PAN_RIGHT] = { { '>', '.' } },
	[ACTION_PREVIOUS_THREAD] = { { '[' } },
	[ACTION_NEXT_THREAD] = { { ']' } },
	[ACTION_BINARY] = { { 'd' }, "d", "Only samples in this binary; again for all" },
	[ACTION_THREAD] = { { 't' },
			    "t",
			    "Only this thread, or the function's busiest; again for all" },
	[ACTION_FOLD] = { { 'b' }, "b", "Fold this binary's frames into their callers" },
	[ACTION_FOCUS] = { { 'f' }, "f", "Only stacks through this function; again for all" },
	[ACTION_EVENT] = { { 'e' }, "e", "Next event that has samples; lists them" },
	[ACTION_INLINES] = { { 'i' }, "i", "Hide or show inlined functions" },
	[ACTION_INTERPRETER] = { { 'y' },
				 "y",
				 "Show or hide the Python interpreter's C functions" },
	[ACTION_POOLS] = { { 'P' }, "P", "Split pools into their threads, or merge them" },
	[ACTION_TOTALS] = { { 'C' }, "C", "In a diff: compare Total, or Self" },
	[ACTION_KERNEL_SIDE] = { { 'K' }, "K", "Show or fold the kernel's side of waits" },
	[ACTION_IDLE] = { { 'I' }, "I", "Show or set aside the threads that never woke" },
	[ACTION_LONGEST_WAIT] = { { 'L' }, "L", "Show a row's longest wait on the timeline" },
	[ACTION_PAUSE] = { { 'p' }, "p", "Pause or resume mprof top" },
	[ACTION_HELP] = { { '?', KEY_F(1) }, "? Ctrl-L", "This help, with any warnings; redraw" },
	[ACTION_REDRAW] = { { CONTROL('l') } },
	[ACTION_QUIT] = { { 'q' }, "q", "Quit" },
	[ACTION_RESIZE] = { { KEY_RESIZE } },
	[ACTION_PRESS] = { { 0 },
			   "mouse",
			   "Click to select, again to go in; scroll; drag a range of time" },
};

static enum action action_of(int key)
{
	for (enum action action = 0; key && action < ACTION_COUNT; action++)
		for (size_t i = 0; i < ARRAY_SIZE(bindings->keys); i++)
			if (bindings[action].keys[i] == key)
				return action;
	return ACTION_NONE;
}

/* Curses gives one KEY_MOUSE for events that arrive together, and lists the newest first. */
static struct {
	struct input items[16];
	size_t len;
} unread_mouse;

static enum action action_of_buttons(mmask_t state)
{
	if (state & BUTTON1_PRESSED)
		return ACTION_PRESS;
	if (state & BUTTON1_RELEASED)
		return ACTION_RELEASE;
	if (state & BUTTON4_PRESSED)
		return ACTION_WHEEL_UP;
	return state & BUTTON5_PRESSED ? ACTION_WHEEL_DOWN : ACTION_NONE;
}

static struct input read_mouse(void)
{
	MEVENT event;

	while (unread_mouse.len < ARRAY_SIZE(unread_mouse.items) && getmouse(&event) == OK)
		unread_mouse.items[unread_mouse.len++] =
			(struct input){ action_of_buttons(event.bstate), 0, event.y, event.x };
	return unread_mouse.len ? unread_mouse.items[--unread_mouse.len] : (struct input){ 0 };
}

/* Reads a multibyte character. After an invalid one, get_wch() would swallow later keys. */
static wchar_t read_character(int first)
{
	enum {
		REST_MS = 50
	};
	mbstate_t state = { 0 };
	wchar_t character = 0;
	int next = first;

	timeout(REST_MS);
	while (next != ERR && mbrtowc(&character, &(char){ (char)next }, 1, &state) == (size_t)-2) {
		next = getch();
		if (next != ERR && (next < DELETE || next > UCHAR_MAX)) {
			ungetch(next);
			break;
		}
	}
	return character;
}

struct input input_read(int milliseconds)
{
	if (unread_mouse.len)
		return read_mouse();
	timeout(0);
	int key = getch();

	if (key == ERR) {
		screen_await_input(milliseconds);
		key = getch();
	}
	if (key == ERR)
		return (struct input){ isatty(STDIN_FILENO) ? ACTION_NONE : ACTION_QUIT };
	if (key == KEY_BACKSPACE || key == DELETE)
		return (struct input){ action_of('\b'), '\b' };
	if (key > UCHAR_MAX)
		return key == KEY_MOUSE ? read_mouse() : (struct input){ action_of(key) };
	return key < DELETE ? (struct input){ action_of(key), key }
			    : (struct input){ ACTION_NONE, read_character(key) };
}
