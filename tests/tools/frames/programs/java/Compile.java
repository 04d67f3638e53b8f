// Runs javac without end on the files that it is given, and judges itself as judge.py describes,
// at javac's calls back: for warnings, for packages and between phases.
import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import javax.tools.*;

public class Compile {
    // The number of calls back from one stop to the next, or 0 for no stops.
    static final int PERIOD = Integer.getInteger("period", 0);
    static int calls;

    static String quoted(String text) {
        return text == null ? "null" : '"' + text + '"';
    }

    static void judged() {
        if (PERIOD == 0 || ++calls % PERIOD != 0)
            return;
        StackTraceElement[] trace = new Throwable().getStackTrace();
        StringJoiner frames = new StringJoiner(",", "[", "]");
        for (StackTraceElement frame : List.of(trace).subList(1, trace.length))
            frames.add("[" + quoted(frame.getClassName() + "." + frame.getMethodName()) + ","
                       + quoted(frame.getFileName()) + ","
                       + (frame.getLineNumber() > 0 ? frame.getLineNumber() : null) + "]");
        System.out.println(frames);
        try {
            while (System.in.read() > '\n')
                continue;
        } catch (IOException error) {
            System.exit(1);
        }
    }

    static class Files extends ForwardingJavaFileManager<JavaFileManager> {
        Files(JavaFileManager files) {
            super(files);
        }

        @Override
        public Iterable<JavaFileObject> list(Location location, String name,
                                             Set<JavaFileObject.Kind> kinds, boolean descends)
            throws IOException {
            judged();
            return super.list(location, name, kinds, descends);
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name,
                                                   JavaFileObject.Kind kind, FileObject sibling) {
            return new SimpleJavaFileObject(sibling.toUri(), kind) {
                @Override
                public OutputStream openOutputStream() {
                    judged();
                    return OutputStream.nullOutputStream();
                }
            };
        }
    }

    public static void main(String[] sources) {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
        System.out.println("ready");
        while (true) {
            JavacTask task = (JavacTask)compiler.getTask(
                null, new Files(files), warning -> judged(), List.of("-Xlint:all", "-proc:none"),
                null, files.getJavaFileObjects(sources));
            task.addTaskListener(new TaskListener() {
                @Override
                public void started(TaskEvent event) {
                    judged();
                }
            });
            if (!task.call())
                System.exit(1);
        }
    }
}
