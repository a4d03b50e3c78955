// Functions so short that much of their time is in prologues and epilogues.
function link3(x) { return (x * 31 + 7) | 0; }
function link2(x) { return (link3(x) + 1) | 0; }
function link1(x) { return (link2(x) + 2) | 0; }
function link0() {
	let sum = 0;
	for (let i = 0; i < 100000; i++) sum = link1(sum);
	return sum;
}

while (!require("fs").existsSync("stop")) link0();
