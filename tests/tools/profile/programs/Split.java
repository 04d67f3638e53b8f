import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** `light` takes a third of the time of `heavy`. Its arguments are those of split.cpp. */
public class Split {
    static volatile long sink = 3;

    static long light(long value) {
        for (int step = 0; step < 20000; step++)
            value = value * value | 1;
        return value;
    }

    static long heavy(long value) {
        for (int step = 0; step < 60000; step++)
            value = value * value | 1;
        return value;
    }

    static int mixed(int round) {
        List<String> words = new ArrayList<>();
        for (int at = 0; at < 40; at++)
            words.add("w" + at * round);
        words.sort(Comparator.comparing(String::length));
        return String.join(" ", words).replaceAll("\\d+", "").length();
    }

    public static void main(String[] arguments) {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1000000;
        List<String> times = new ArrayList<>();
        for (int round = 0; threads.getCurrentThreadCpuTime() < end; round++) {
            sink = heavy(light(sink)) + mixed(round);
            if (arguments.length > 1)
                times.add(Long.toString(System.nanoTime()));
        }
        System.out.println(String.join("\n", times));
    }
}
