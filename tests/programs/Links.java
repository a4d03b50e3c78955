import java.io.File;

/** Methods so short that much of their time is in prologues and epilogues. */
public class Links {
	static long link3(long x) { return x * 31 + 7; }
	static long link2(long x) { return link3(x) + 1; }
	static long link1(long x) { return link2(x) + 2; }

	static long link0() {
		long sum = 0;
		for (int i = 0; i < 100000; i++) sum = link1(sum);
		return sum;
	}

	public static void main(String[] arguments) {
		while (!new File("stop").exists()) link0();
	}
}
