import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;

/** Runs the leak that its first argument names, and writes a dump for each later one. */
public class Hoards {
    static class Ticket { byte[] body = new byte[4000]; }
    static class Scratch { byte[] bytes = new byte[20_000]; }
    static class Job implements Runnable {
        Ticket ticket = new Ticket();
        public void run() { new Semaphore(0).acquireUninterruptibly(); }
    }
    static class Hook extends Thread { byte[] state = new byte[4000]; }

    static final Set<Ticket> open = Collections.synchronizedSet(new HashSet<>());
    static final List<ByteBuffer> buffers = new ArrayList<>();
    static final ThreadLocal<Object> scratch = new ThreadLocal<>();

    static void leak(String kind) throws Exception {
        for (int at = 0; at < 100 && kind.equals("pools"); at++)
            Executors.newFixedThreadPool(1)
                .submit(() -> scratch.set(new SoftReference<>(new Scratch()) {})).get();
        for (int at = 0; at < 500 && kind.equals("set"); at++)
            open.add(new Ticket());
        for (int at = 0; at < 500 && kind.equals("hooks"); at++)
            Runtime.getRuntime().addShutdownHook(new Hook());
        for (int at = 0; at < 10 && kind.equals("large"); at++)
            buffers.add(ByteBuffer.allocateDirect(1_000_000).slice());
        ExecutorService stuck = kind.equals("queue") ? Executors.newFixedThreadPool(1) : null;
        for (int at = 0; at < 500 && stuck != null; at++)
            stuck.execute(new Job());
        for (int at = 0; at < 2000 && kind.equals("files"); at++)
            new File("absent-" + "x".repeat(1000) + at).deleteOnExit();
        for (int at = 0; at < 100 && kind.equals("direct"); at++)
            buffers.add(ByteBuffer.allocateDirect(10_000));
    }

    public static void main(String[] arguments) throws Exception {
        for (int at = 1; at < arguments.length; at++) {
            leak(arguments[0]);
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .dumpHeap(arguments[at], true);
        }
        Runtime.getRuntime().halt(0);
    }
}
