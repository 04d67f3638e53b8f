// Programs on real libraries, each with and without a leak. trial.py describes the protocol.
// Usage: java Leaks NAME leaky|healthy SNAPSHOT
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Multimap;
import com.google.common.eventbus.EventBus;
import com.google.common.eventbus.Subscribe;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntConsumer;

public class Leaks {
    static class View {
        final byte[] pixels = new byte[5000];

        @Subscribe
        public void on(String event) {}
    }

    static boolean leaks;
    static final EventBus bus = new EventBus();
    static final Multimap<Integer, View> byUser = ArrayListMultimap.create();
    static final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(1);
    static Cache<Integer, View> views;

    static final Map<String, IntConsumer> PROGRAMS = new TreeMap<>(Map.of(
        "guava-cache", id -> views.put(id, new View()),
        "guava-event-bus", id -> {
            View view = new View();
            bus.register(view);
            if (!leaks) bus.unregister(view);
        },
        "guava-multimap", id -> {
            byUser.put(id, new View());
            if (!leaks) byUser.removeAll(id);
        },
        "cancelled-timers", id -> {
            timers.setRemoveOnCancelPolicy(!leaks);
            Future<?> timeout = timers.schedule(new View()::toString, 1, TimeUnit.HOURS);
            if (!leaks) timeout.cancel(false);
        }));

    static Field fieldOf(Class<?> type, String name) {
        for (;; type = type.getSuperclass())
            for (Field field : type.getDeclaredFields())
                if (field.getName().equals(name) && field.trySetAccessible()) return field;
    }

    static Field fieldOf(Object owner, String name) {
        return fieldOf(owner instanceof Class<?> type ? type : owner.getClass(), name);
    }

    // The words are a class, the fields and indices that lead on from it, and "*" or "=FIELD".
    static Callable<?> locate(String[] words) throws Exception {
        Object value = Class.forName(words[0]);
        for (String word : Arrays.copyOfRange(words, 1, words.length - 1))
            value = value.getClass().isArray() ? Array.get(value, Integer.parseInt(word))
                                               : fieldOf(value, word).get(value);
        Object holder = value;
        return () -> clear(holder, words[words.length - 1]);
    }

    static Object clear(Object holder, String what) throws Exception {
        if (!what.equals("*")) fieldOf(holder, what.substring(1)).set(holder, null);
        else if (holder instanceof Collection<?> items) items.clear();
        else if (holder instanceof Map<?, ?> entries) entries.clear();
        else if (holder instanceof Object[] items) Arrays.fill(items, null);
        else
            for (Field field : holder.getClass().getDeclaredFields())
                if (!field.getType().isPrimitive() && !Modifier.isStatic(field.getModifiers()))
                    fieldOf(holder, field.getName()).set(holder, null);
        return null;
    }

    static long used() {
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length == 0) {
            PROGRAMS.keySet().forEach(System.out::println);
            return;
        }
        leaks = arguments[1].equals("leaky");
        views = CacheBuilder.newBuilder().maximumSize(leaks ? 1 << 20 : 20).build();
        for (int id = 0; id < 2000; id++) PROGRAMS.get(arguments[0]).accept(id);
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(arguments[2], true);
        System.out.println("ready");
        Deque<Callable<?>> actions = new ArrayDeque<>();
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine();)
            actions.add(locate(lines.nextLine().split(" ")));
        long before = used();
        while (!actions.isEmpty()) actions.pop().call();
        System.out.println(before - used());
        System.exit(0);
    }
}
