// node workload.js SECONDS: a mix of interpreting, parsing and library work, with deep, varied stacks.
const assert = require("assert");
const util = require("util");
const vm = require("vm");
const zlib = require("zlib");

let seed = 1;
const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;

function expression(depth) {
	if (!depth || !random(9)) return String(random(100));
	return `(${expression(depth - 1)} ${"+-*"[random(3)]} ${expression(depth - 1 - random(depth))})`;
}

function parse(tokens) {
	const token = tokens.next().value[0];
	if (token !== "(") return { value: Number(token) };
	const node = { left: parse(tokens), operator: tokens.next().value[0], right: parse(tokens) };
	tokens.next();
	return node;
}

const operators = { "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b };
const evaluate = (node) => node.value ?? operators[node.operator](evaluate(node.left), evaluate(node.right));

while (process.cpuUsage().user < process.argv[2] * 1e6) {
	const source = expression(14);
	const tree = parse(source.matchAll(/\d+|\S/g));
	assert.strictEqual(evaluate(tree), vm.runInThisContext(source));
	assert.deepStrictEqual(JSON.parse(JSON.stringify(tree)), tree);
	const words = util.inspect(tree, { depth: null }).split(/\s+/);
	zlib.deflateSync(words.sort((a, b) => a.localeCompare(b)).join());
}
