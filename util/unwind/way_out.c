#include "util/unwind/way_out.h"

#include "util/base/map.h"
#include "util/base/vec.h"
#include "util/unwind/effects.h"

enum {
	MAX_INSTRUCTIONS = 4000
};

/*
 * What follows a call that never returns is other code, often the next function. So routes with
 * fewer calls are tried first, and each remembers the call that it made with the least
 * on the stack.
 */
struct route {
	struct path path;
	bool has_branched, uses_frame_pointer;
	struct symbolic_value sp_at_call; /* unknown before the first */
	u64 callee;
};

typedef VEC(struct route) route_vec;

struct route_search {
	const struct code_reader *reader;
	bool may_search_callees;
	route_vec pending, after_call;
	struct map seen;
	enum way_out found;
	struct frame_layout layout;
};

static void search_from(struct route_search *search, u64 address, bool after_call);

/* The layout at the start of a path that now goes to `destination`, with the caller's registers. */
static bool layout_at_start(const struct path *path, struct symbolic_value destination,
			    struct symbolic_value cfa, struct frame_layout *out)
{
	const struct arch *arch = path->arch;

	if (cfa.kind != VALUE_SUM)
		return false;
	if (cfa.base == arch->sp && cfa.offset < 0)
		return false;
	*out = (struct frame_layout){ .cfa_register = cfa.base,
				      .cfa_offset = cfa.offset,
				      .return_address = arch->return_address };
	if (destination.kind == VALUE_LOADED && destination.base == cfa.base)
		frame_layout_save(out, arch->return_address, destination.offset - cfa.offset);
	else if (destination.kind == VALUE_SUM && !destination.offset)
		out->return_address = destination.base;
	else
		return false;
	for (u8 number = 0; number < arch->register_count; number++) {
		struct symbolic_value value = path->registers[number];

		if (!(arch->callee_saved & BIT(number)) ||
		    values_are_equal(value, value_sum(number, 0)))
			continue;
		if (value.kind == VALUE_LOADED && value.base == cfa.base)
			frame_layout_save(out, number, value.offset - cfa.offset);
		else
			out->lost |= BIT(number);
	}
	return true;
}

/*
 * A function that makes calls nearly always has a frame. A route that leaves without popping one
 * has run into the next function, unless that callee can be seen to return.
 */
static bool may_have_overrun(const struct route_search *search, const struct route *route,
			     struct symbolic_value cfa)
{
	const struct arch *arch = route->path.arch;
	struct route_search callee = { search->reader };

	if (route->sp_at_call.kind != VALUE_SUM || route->sp_at_call.base != cfa.base ||
	    cfa.offset - route->sp_at_call.offset > arch->word_size)
		return false;
	if (route->callee && search->may_search_callees)
		search_from(&callee, route->callee, false);
	return callee.found != WAY_OUT_RETURN;
}

static void try_return(struct route_search *search, const struct route *route)
{
	const struct path *path = &route->path;
	struct symbolic_value cfa = path->registers[path->arch->sp];
	struct frame_layout layout;

	if (layout_at_start(path, path->registers[path->arch->pc], cfa, &layout) &&
	    !may_have_overrun(search, route, cfa)) {
		search->found = WAY_OUT_RETURN;
		search->layout = layout;
	}
}

/* Returns as a function with a frame record would. */
static void try_record(struct route_search *search, const struct route *route)
{
	const struct arch *arch = route->path.arch;
	struct route rest = { route->path };
	struct stack_effect epilogue = { 0 };

	stack_effect_add_move(&epilogue, MOVE_ADD, arch->sp, arch->fp, 2 * arch->word_size);
	stack_effect_add_move(&epilogue, MOVE_LOAD, arch->pc, arch->fp, arch->word_size);
	stack_effect_add_move(&epilogue, MOVE_LOAD, arch->fp, arch->fp, 0);
	path_apply(&rest.path, &epilogue);
	try_return(search, &rest);
}

static void try_tail_call(struct route_search *search, const struct route *route)
{
	const struct arch *arch = route->path.arch;
	struct symbolic_value cfa = route->path.registers[arch->sp];
	struct symbolic_value destination = route->path.registers[arch->return_address];

	if (!arch->has_link_register) {
		destination = path_load(&route->path, cfa);
		cfa.offset += arch->word_size;
	}
	/* A link register that no epilogue has loaded may be left over from an earlier call. */
	if (search->found == WAY_OUT_NONE && destination.kind == VALUE_LOADED &&
	    !may_have_overrun(search, route, cfa) &&
	    layout_at_start(&route->path, destination, cfa, &search->layout))
		search->found = WAY_OUT_JUMP;
}

static void note_call(struct route *route, u64 callee)
{
	struct symbolic_value sp = route->path.registers[route->path.arch->sp];
	bool is_deeper = route->sp_at_call.kind == VALUE_SUM && sp.base == route->sp_at_call.base &&
			 sp.offset < route->sp_at_call.offset;

	if (sp.kind != VALUE_SUM || is_deeper)
		return;
	route->sp_at_call = sp;
	route->callee = callee;
}

static bool uses_frame_pointer(const struct arch *arch, const struct stack_effect *effect)
{
	for (size_t i = 0; i < effect->move_count; i++)
		if (effect->moves[i].base == arch->fp || effect->moves[i].number == arch->fp)
			return true;
	return false;
}

static bool has_switched_stacks(const struct path *path)
{
	struct symbolic_value sp = path->registers[path->arch->sp];

	return sp.kind == VALUE_SUM && sp.base != path->arch->sp && sp.base != path->arch->fp;
}

static bool is_over(const struct route_search *search)
{
	return search->found == WAY_OUT_RETURN || search->found == WAY_OUT_THREAD_END ||
	       search->seen.len >= MAX_INSTRUCTIONS;
}

/* Goes straight on for as long as it can, and leaves the other ways for later. */
static void follow(struct route_search *search, struct route route)
{
	const struct code_reader *reader = search->reader;
	struct path *path = &route.path;
	struct stack_effect effect = { .falls_through = true };

	while (effect.falls_through && !is_over(search)) {
		struct map_entry *seen = map_entry(&search->seen, path->address);

		if (seen->value)
			return;
		seen->value = true;
		if (!effect_of(reader->arch, reader->code_at(reader->context, path->address),
			       &effect))
			return;
		path_apply(path, &effect);
		if (has_switched_stacks(path))
			return;
		route.has_branched |= effect.flow == FLOW_JUMP;
		route.uses_frame_pointer |= uses_frame_pointer(reader->arch, &effect);
		if (effect.ends_thread && !route.has_branched) {
			search->found = WAY_OUT_THREAD_END;
		} else if (effect.flow == FLOW_RETURN) {
			try_return(search, &route);
		} else if (effect.flow == FLOW_CALL) {
			if (reader->keeps_records)
				try_record(search, &route);
			note_call(&route, effect.callee);
			vec_push(&search->after_call, route);
			return;
		} else if (effect.target) {
			vec_push(&search->pending, route);
			vec_last(&search->pending).path.address = effect.target;
		} else if (effect.flow == FLOW_JUMP) {
			/* An interpreter goes on to its next bytecode, and a stub to a method. */
			if (reader->keeps_records && route.uses_frame_pointer)
				try_record(search, &route);
			try_tail_call(search, &route);
		}
	}
}

static void search_from(struct route_search *search, u64 address, bool after_call)
{
	const struct code_reader *reader = search->reader;
	struct route first = { 0 };

	path_start(&first.path, reader->arch, address);
	if (after_call) {
		struct code call = reader->code_at(reader->context, address - ARCH_CALL_SIZE);
		u64 callee = 0;

		if (call.size >= ARCH_CALL_SIZE)
			reader->arch->ends_in_call(call, &callee);
		path_cross_call(&first.path);
		note_call(&first, callee);
	}
	vec_push(&search->pending, first);
	while (search->pending.len && !is_over(search)) {
		follow(search, search->pending.items[--search->pending.len]);
		/* In reverse, so that the route that was found first is tried first. */
		if (!search->pending.len)
			while (search->after_call.len)
				vec_push(&search->pending,
					 search->after_call.items[--search->after_call.len]);
	}
	vec_free(&search->pending);
	vec_free(&search->after_call);
	map_free(&search->seen);
}

enum way_out way_out_find(const struct code_reader *reader, u64 address, bool after_call,
			  struct frame_layout *layout)
{
	struct route_search search = { reader, .may_search_callees = true };

	search_from(&search, address, after_call);
	*layout = search.layout;
	return search.found;
}
