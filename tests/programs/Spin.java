import java.lang.management.ManagementFactory;

public class Spin {
	static long leaf(int n) {
		long sum = 0;
		for (int i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
		return sum;
	}

	public static void main(String[] arguments) {
		var threads = ManagementFactory.getThreadMXBean();
		long sum = 0;
		boolean forever = arguments.length > 0;
		if (forever) System.out.println("spinning");
		while (forever || threads.getCurrentThreadCpuTime() < 800_000_000L)
			for (int i = 0; i < 100; i++) sum += leaf(10000);
		System.exit(sum < 0 ? 1 : 0);
	}
}
