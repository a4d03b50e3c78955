/*
 * The call tree, top down or bottom up. Until the user opens or closes a node, the hottest path is
 * open: the one that always takes the heaviest child.
 */
#include "ui/tui/states.h"

enum {
	THINNING = 50 /* the hottest path is opened until it is this many times lighter */
};

/* What the user has done to a node. */
enum node_state {
	UNTOUCHED,
	CLOSED,
	OPEN,
	OPEN_HOTTEST /* and so is the hottest path below it */
};

struct tree_line {
	struct tree_node *node;
	u64 path; /* a hash of the identities from the root to here */
	u32 depth, indent;
	bool open;
};

struct tree {
	struct view view;
	struct scroller list;
	bool bottom_up;
	struct tree_node root;
	VEC(struct tree_line) lines;
	struct map states; /* enum node_state, by path */
	u64_vec opened;    /* the paths that the last search opened */
	u64 chosen;        /* the path under the cursor */
};

static u64 path_to(const struct graph *graph, u64 parent, const struct tree_node *node)
{
	return hash_u64(parent + 1) ^ call_identity(graph, node->call);
}

static u64 thin_weight(const struct tree_node *start)
{
	return start->weight.period / THINNING + 1;
}

/* `least` is how heavy the first child must be to be open unasked; 0 if it is not to be. */
static void add_children(struct tree *self, const struct graph *graph, struct tree_line parent,
			 u64 least)
{
	tree_node_expand(graph, parent.node);
	vec_foreach(child, &parent.node->children) {
		/* A sole child stays in its parent's column, so that deep stacks fit. */
		struct tree_line line = { child, path_to(graph, parent.path, child),
					  parent.depth + 1,
					  parent.indent +
						  (parent.node->children.len > 1 && parent.depth) };
		enum node_state state = map_get(&self->states, line.path);
		bool hottest = least && child == parent.node->children.items &&
			       child->weight.period >= least;

		line.open = state == UNTOUCHED ? hottest : state != CLOSED;
		if (line.path == self->chosen)
			self->list.cursor = self->lines.len;
		vec_push(&self->lines, line);
		if (state == OPEN_HOTTEST)
			add_children(self, graph, line, thin_weight(child));
		else if (line.open)
			add_children(self, graph, line, hottest ? least : 0);
	}
}

static void lay_out(struct tree *self, const struct graph *graph)
{
	tree_node_expand(graph, &self->root);
	self->lines.len = self->list.cursor = 0;
	add_children(self, graph, (struct tree_line){ &self->root },
		     self->root.children.len ? thin_weight(self->root.children.items) : 0);
	self->list.count = self->lines.len;
}

static void update(struct view *view, struct browser *browser)
{
	struct tree *self = (struct tree *)view;

	tree_node_free(&self->root);
	self->root = self->bottom_up ? tree_node_of_leaves(browser->graph, true)
				     : tree_node_of_root(browser->graph);
	self->root.folds = true;
	lay_out(self, browser->graph);
	view->list = &self->list;
}

static const char *text_of(struct browser *browser, const struct tree_node *node)
{
	return call_caption(browser->graph, node->call, &browser->scratch);
}

static void add_numbers(struct pen *pen, const struct tree *self, const struct browser *browser,
			const struct tree_node *node)
{
	struct weight old = { 0 };

	pen_total(pen, graph_percent(browser->graph, node->weight));
	if (!self->bottom_up && browser->diff) {
		vec_foreach(member, &node->members)
			weight_add(&old, diff_old_total(browser->diff, member->call));
		pen_change(pen, browser->diff, old.period, node->weight.period,
			   diff_heat(browser->diff, old, node->weight));
	} else if (!self->bottom_up) {
		pen_percent(pen, graph_percent(browser->graph, node->self));
	}
	pen_gauge(pen, browser, node->weight.period, self->root.children.items[0].weight.period,
		  tree_node_states(browser->graph, node));
}

static const char *node_mark(const struct tree_line *line)
{
	if (!line->node->children.len)
		return "  ";
	return line->open ? glyph("▾ ", "- ") : glyph("▸ ", "+ ");
}

/* Whether the function calls itself, or is among its own callers. */
static bool is_recursive(const struct graph *graph, const struct tree_node *node)
{
	bool rows_are_functions = sort_keys_mask(&graph->keys) & BIT(BY_SYM);

	return node->recursive || (rows_are_functions && graph->calls.items[node->call].recurs);
}

static void draw_line(struct tree *self, struct browser *browser, size_t item, int shift, int step)
{
	const struct tree_line *line = &self->lines.items[item];
	struct pen pen = scroller_pen(&self->list, item);
	u32 frame = browser->graph->calls.items[line->node->call].frame;
	int indent = (int)line->indent * step - shift;

	tree_node_expand(browser->graph, line->node);
	add_numbers(&pen, self, browser, line->node);
	pen_repeat(&pen, STYLE_PLAIN, " ", MIN(indent, pen_room(&pen) * 2 / 3));
	pen_put(&pen, STYLE_DIM, indent < 0 ? glyph("« ", "< ") : node_mark(line));

	const char *text = text_of(browser, line->node);
	const char *note = is_recursive(browser->graph, line->node) ? " (recursive)" : "";

	pen_name(&pen, name_style(browser, frame, text), text, pen_room(&pen) - (int)strlen(note));
	pen_put(&pen, STYLE_NOTICE, note);
	if (frame && screen_width() >= 120)
		pen_printf(&pen, STYLE_DIM, "  %s", profile_function(browser->profile, frame)->dso);
	pen_finish(&pen, STYLE_PLAIN);
}

static void draw(struct view *view, struct browser *browser)
{
	struct tree *self = (struct tree *)view;
	struct pen pen = pen_at(BODY_TOP);
	const char *top_down_titles = browser->diff ? "   Total   Change " : "   Total    Self";

	pen_put(&pen, STYLE_HEADING, self->bottom_up ? "    Self" : top_down_titles);
	pen_gauge_title(&pen, browser);
	pen_put(&pen, STYLE_HEADING,
		self->bottom_up ? "Bottom up: callers below" : "Top down: callees below");
	scroller_place(&self->list, BODY_TOP + 1, body_end());
	if (!self->lines.len) {
		draw_nothing(browser);
		return;
	}
	const struct tree_line *current = &self->lines.items[self->list.cursor];
	int least = (int)current->indent, most = least, room = screen_width() / 3;

	scroller_foreach(i, &self->list) {
		least = MIN(least, (int)self->lines.items[i].indent);
		most = MAX(most, (int)self->lines.items[i].indent);
	}

	/* The page moves sideways to follow the cursor into the depths. */
	int step = (most - least) * 2 > room ? 1 : 2;
	int shift = most * step <= room ? 0 : MAX(least * step, (int)current->indent * step - room);

	scroller_foreach(i, &self->list)
		draw_line(self, browser, i, shift, step);
	self->chosen = current->path;
}

static void set_state(struct tree *self, const struct graph *graph, u64 path, enum node_state state)
{
	map_entry(&self->states, path)->value = state;
	lay_out(self, graph);
}

static bool act(struct view *view, struct browser *browser, struct input input)
{
	struct tree *self = (struct tree *)view;
	size_t *cursor = &self->list.cursor;

	if (input.action == ACTION_SORT) {
		self->bottom_up = !self->bottom_up;
		self->chosen = 0;
		view->up_to_date = false;
		map_free(&self->states);
		return true;
	}
	if (!self->lines.len || (input.action != ACTION_ENTER && input.action != ACTION_LEFT &&
				 input.action != ACTION_RIGHT))
		return false;

	struct tree_line line = self->lines.items[*cursor];

	tree_node_expand(browser->graph, line.node);

	bool is_open = line.open && line.node->children.len;

	if (input.action == ACTION_RIGHT && is_open) {
		++*cursor;
	} else if (input.action == ACTION_RIGHT) {
		set_state(self, browser->graph, line.path, OPEN);
	} else if (is_open) {
		set_state(self, browser->graph, line.path, CLOSED);
	} else if (input.action == ACTION_ENTER) {
		set_state(self, browser->graph, line.path, OPEN_HOTTEST);
	} else {
		/* Left goes from a closed node to its parent. */
		while (line.depth > 1 && self->lines.items[*cursor].depth >= line.depth)
			--*cursor;
	}
	return true;
}

static struct cursor_target target(struct view *view, struct browser *browser)
{
	const struct tree *self = (struct tree *)view;

	return target_of_call(browser->graph,
			      self->lines.len ? self->lines.items[self->list.cursor].node->call
					      : 0);
}

static bool matches(struct view *view, struct browser *browser, size_t item)
{
	return browser_matches(browser,
			       text_of(browser, ((struct tree *)view)->lines.items[item].node));
}

/* Opens the way to the heaviest match. */
static bool find(struct view *view, struct browser *browser, int step)
{
	struct tree *self = (struct tree *)view;
	const struct graph *graph = browser->graph;
	u32 call = graph_search(graph, browser->search.items).heaviest;
	u64 path = 0;

	if (!call)
		return false;
	vec_foreach(opened, &self->opened)
		map_entry(&self->states, *opened)->value = UNTOUCHED;
	self->opened.len = 0;
	for (struct tree_node *node = tree_node_towards(graph, &self->root, call); node;
	     node = tree_node_towards(graph, node, call)) {
		if (path && map_get(&self->states, path) < OPEN) {
			map_entry(&self->states, path)->value = OPEN;
			vec_push(&self->opened, path);
		}
		path = path_to(graph, path, node);
		self->chosen = path;
		if (call_label(graph, node->call) == call_label(graph, call))
			break;
	}
	lay_out(self, graph);
	scroller_centre(&self->list);
	return true;
}

static bool find_heaviest(struct view *view, struct browser *browser)
{
	return ((struct tree *)view)->bottom_up ? search_from_top(view, browser)
						: find(view, browser, 0);
}

static void release(struct view *view)
{
	struct tree *self = (struct tree *)view;

	tree_node_free(&self->root);
	vec_free(&self->lines);
	vec_free(&self->opened);
	map_free(&self->states);
}

const struct view_class tree_view = {
	.title = "Tree",
	.hints = HINTS({ "Enter", "open/close" }, { "s", "turn over" }, { "a", "annotate" },
		       { "/", "search" }, { "f", "focus" }, { "c", "callers" }, { "i", "inlines" }),
	.size = sizeof(struct tree),
	.update = update,
	.draw = draw,
	.act = act,
	.target = target,
	.matches = matches,
	.find_heaviest = find_heaviest,
	.find = find,
	.free = release,
};
