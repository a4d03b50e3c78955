// Zoom, search and tooltips for the flame graph. Names only ever become text nodes.
"use strict";
(() => {
	const SVG = "http://www.w3.org/2000/svg", HTML = "http://www.w3.org/1999/xhtml";
	const LETTER_WIDTH = 7.3, NARROWEST = 0.5, TIP_ROOM = 160, MATCH_COLOUR = "#d7e";
	const page = document.documentElement, byId = id => document.getElementById(id);
	const lines = id => byId(id).textContent.split("\n").slice(0, -1);
	const setting = name => Number(byId("rows").dataset[name]);
	const hint = `${byId("status").textContent} Click to zoom; Esc resets.`;

	const names = lines("names").map(line => line.split("\t"));
	const calls = [];
	for (const line of lines("rows")) {
		const [above, name, total, self, old, colour, blocked, runnable] =
			line.split(" ").map(field => parseInt(field, 16));
		const parent = calls[above], start = parent ? parent.next : 0;
		const states = blocked === undefined ? {} :
			{ running: total - blocked - runnable, blocked, runnable };

		if (parent)
			parent.next += total;
		calls.push({ parent, name, total, self, old, colour, states, start, next: start,
			     depth: parent ? parent.depth + 1 : 0 });
	}
	if (!calls.length)
		return;

	function add(parent, space, tag, attributes) {
		const element = parent.appendChild(document.createElementNS(space, tag));

		for (const key in attributes)
			element.setAttribute(key, attributes[key]);
		return element;
	}

	const overlay = add(page, SVG, "foreignObject",
			    { id: "overlay", width: "100%", height: "100%" });
	const search = add(overlay, HTML, "input",
			   { id: "search", placeholder: "/ to search by regex", "aria-label": "Search" });
	const tip = add(overlay, HTML, "div", { id: "tip" });
	const callOf = new WeakMap();
	let zoomed = calls[0], matches = [];

	const share = weight => `${(100 * weight / calls[0].total).toFixed(2)}%`;

	function amount(weight) {
		const value = weight * setting("unit");

		if (!setting("time"))
			return value.toLocaleString("en-US");
		return value >= 1e9 ? `${(value / 1e9).toFixed(2)} s` : `${(value / 1e6).toFixed(1)} ms`;
	}

	// A name comes in ever shorter forms.
	function label([, ...forms], room) {
		return forms.find(form => form.length <= room) ?? `${forms.at(-1).slice(0, room - 2)}..`;
	}

	// The frame's own colour stands for running.
	function drawStates(frame, call) {
		let start = 0;

		for (const [state, time] of Object.entries(call.states)) {
			if (time && state !== "running")
				add(frame, SVG, "rect", {
					class: state, y: 1, height: setting("height") - 2,
					x: `${100 * start / call.total}%`, width: `${100 * time / call.total}%`,
				});
			start += time;
		}
	}

	function drawFrame(call, left, width, pixels) {
		const frame = add(byId("frames"), SVG, "svg", {
			x: `${100 * left}%`, width: `${100 * width}%`,
			y: setting("top") + call.depth * setting("height"), height: setting("height"),
			opacity: call.depth < zoomed.depth ? 0.55 : 1,
		});
		const fill = call.marked ? MATCH_COLOUR : `#${call.colour.toString(16).padStart(3, "0")}`;
		const room = Math.floor((width * pixels - 4) / LETTER_WIDTH);

		add(frame, SVG, "rect", { width: "100%", height: "100%", fill,
					  style: width * pixels < 3 ? "stroke:none" : "" });
		if (!call.marked)
			drawStates(frame, call);
		if (room > 2)
			add(frame, SVG, "text", { x: 3, y: 13 }).textContent = label(names[call.name], room);
		callOf.set(frame, call);
	}

	function draw() {
		const pixels = page.getBoundingClientRect().width;
		let deepest = 0, matched = 0;

		byId("frames").replaceChildren();
		for (let call = zoomed.parent; call; call = call.parent) {
			call.marked = matches[call.name];
			drawFrame(call, 0, 1, pixels);
		}
		for (const call of calls) {
			const width = call.total / zoomed.total;

			call.marked = matches[call.name];
			call.counted = call.marked || call.parent?.counted;
			if (call.marked && !call.parent?.counted)
				matched += call.total;
			call.shown = call === zoomed || (call.parent?.shown && width * pixels >= NARROWEST);
			if (call.shown) {
				drawFrame(call, (call.start - zoomed.start) / zoomed.total, width, pixels);
				deepest = Math.max(deepest, call.depth);
			}
		}
		page.setAttribute("height", setting("top") + deepest * setting("height") + TIP_ROOM);
		byId("status").textContent = !search.value ? hint :
			`Matched ${setting("partial") ? "at least " : ""}${amount(matched)}, ${share(matched)}`;
	}

	function find() {
		let test = name => name.toLowerCase().includes(search.value.toLowerCase());

		try {
			const pattern = new RegExp(search.value, "i"), literal = test;

			test = name => literal(name) || pattern.test(name);
		} catch {
			// "operator[" is no pattern, but it is part of a name.
		}
		matches = search.value ? names.map(([, name]) => test(name)) : [];
		draw();
	}

	function describe(call) {
		const [binary, name] = names[call.name], change = call.total - call.old;
		const text = [binary ? `${name}  in ${binary}` : name,
			      `Total ${amount(call.total)}, ${share(call.total)}`,
			      `Self ${amount(call.self)}, ${share(call.self)}`];

		for (const [state, time] of Object.entries(call.states))
			if (time)
				text.splice(-1, 0, `  ${state} ${amount(time)}`);
		if (setting("diff"))
			text.push(!call.old ? "New" : `Was ${amount(call.old)}: ` +
				  `${change < 0 ? "" : "+"}${(100 * change / call.old).toFixed(1)}%`);
		return text.join("\n");
	}

	const callAt = event => callOf.get(event.target.closest("svg"));

	page.addEventListener("mousemove", event => {
		const call = callAt(event), box = page.getBoundingClientRect();

		tip.textContent = call ? describe(call) : "";
		tip.style.left = 0;
		tip.style.left = `${Math.min(event.clientX - box.left + 12, box.width - tip.offsetWidth - 2)}px`;
		tip.style.top = `${event.clientY - box.top + 18}px`;
	});
	page.addEventListener("mouseleave", () => tip.replaceChildren());
	page.addEventListener("click", event => {
		if (callAt(event)) {
			zoomed = callAt(event);
			draw();
		}
	});
	window.addEventListener("keydown", event => {
		if (event.key === "Escape") {
			zoomed = calls[0];
			search.value = "";
			find();
		} else if (event.key === "/" ? event.target !== search :
					       event.key === "f" && (event.ctrlKey || event.metaKey)) {
			event.preventDefault();
			search.focus();
		}
	});
	search.addEventListener("input", find);
	window.addEventListener("resize", draw);
	draw();
})();
