function jsLeaf(n) {
	let sum = 0;
	for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
	return sum;
}

function jsCaller() {
	let sum = 0;
	while (process.cpuUsage().user < 500000) sum += jsLeaf(1000000);
	return sum;
}

jsCaller();
