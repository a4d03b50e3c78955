// java Workload.java FILE: has the JDK's own compiler compile a file again and again.
import javax.tools.ToolProvider;

public class Workload {
	public static void main(String[] arguments) {
		for (int i = 0; i < 150; i++)
			ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "classes", arguments[0]);
	}
}
