/* Search as you type: it goes to the heaviest match, and `n` and `N` step through the others. */
#include "ui/tui/widgets.h"

#include <limits.h>
#include <wctype.h>

/* `step` is 1 for the next match, -1 for the previous, or 0 to try the cursor first. */
static bool find_in_list(struct view *view, struct browser *browser, int step)
{
	struct scroller *list = view->list;

	for (size_t i = 0; view->class->matches && i < list->count; i++) {
		size_t distance = step < 0 ? list->count - 1 - i : i + step;
		size_t item = (list->cursor + distance) % list->count;

		if (!view->class->matches(view, browser, item))
			continue;
		list->cursor = item;
		if (item < list->top || item >= list->top + list->height)
			scroller_centre(list);
		return true;
	}
	return false;
}

bool search_from_top(struct view *view, struct browser *browser)
{
	size_t cursor = EXCHANGE(view->list->cursor, 0);

	if (find_in_list(view, browser, 0))
		return true;
	view->list->cursor = cursor;
	return false;
}

static bool find(struct view *view, struct browser *browser, int step)
{
	const struct view_class *class = view->class;

	if (!step && class->find_heaviest && class->find_heaviest(view, browser))
		return true;
	return find_in_list(view, browser, step) ||
	       (class->find && class->find(view, browser, step));
}

void search_step(struct browser *browser, int step)
{
	buffer_text(&browser->search); /* ends it with a NUL, for browser_matches() */
	browser->no_match = browser->search.len && !find(browser_view(browser), browser, step);
}

void search_begin(struct browser *browser)
{
	const struct scroller *list = browser_view(browser)->list;

	browser->typing = true;
	browser->search.len = 0;
	browser->no_match = false;
	browser->search_start = list ? list->cursor : 0;
}

bool search_edit(struct browser *browser, struct input input)
{
	struct buffer *search = &browser->search;
	struct scroller *list = browser_view(browser)->list;
	char bytes[MB_LEN_MAX];

	if (input.character == '\b') {
		browser->typing = search->len > 0;
		/* Takes off a whole UTF-8 character. */
		while (search->len && (search->items[--search->len] & 0xc0) == 0x80)
			continue;
	} else if (iswprint(input.character)) {
		buffer_add(search, bytes, MAX(wctomb(bytes, input.character), 0));
	} else {
		browser->typing = false;
		return input.action == ACTION_ENTER;
	}
	/* From where it began, so that the match does not depend on slips along the way. */
	if (list && list->count)
		list->cursor = MIN(browser->search_start, list->count - 1);
	search_step(browser, 0);
	return true;
}
