import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CountDownLatch;

/**
 * Holds objects in each of the ways that Java has. It prints "ready" and waits for a line, and then
 * does that again with twice the orders. Usage: java Shop ORDERS
 */
public class Shop {
    static class Record {
        long created;
        boolean isOpen;
    }

    static class Order extends Record {
        final String note;
        final int[] lines = new int[5];
        short flags;

        Order(int number) {
            note = "order " + number;
        }
    }

    static class Local { final byte[] bytes = new byte[70_000]; }
    static class PerThread { final byte[] bytes = new byte[60_000]; }
    static class Soft { final byte[] bytes = new byte[50_000]; }
    static class Shared { final byte[] bytes = new byte[40_000]; }
    static class Key {}
    static class Value { final Key key; Value(Key key) { this.key = key; } }
    static class Garbage { Object held; }

    /** The first one blocks the finalizer's thread, so the others wait in its queue. */
    static class Closing {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            finalizing.countDown();
            block();
        }
    }

    /** Only an instance keeps this class's copy, and its loader, alive. */
    public static class Plugin {
        static final long[] table = new long[10_000];
    }

    static class PluginLoader extends ClassLoader {
        Object instance() throws Exception {
            byte[] code = Shop.class.getResourceAsStream("Shop$Plugin.class").readAllBytes();
            return defineClass("Shop$Plugin", code, 0, code.length).getConstructor().newInstance();
        }
    }

    static final Map<Integer, Order> orders = new HashMap<>();
    static final String[] texts = {"caf\u00e9", "\u4e16\u754c \ud83d\ude00", "a\0b", "", "x".repeat(5000)};
    static final Object[] arrays = {new boolean[3], new char[5], new float[7], new double[9],
                                    new short[11], new Order[2][3]};
    static final ThreadLocal<PerThread> perThread = new ThreadLocal<>();
    static final Map<Key, Value> byKey = new WeakHashMap<>();
    static final CountDownLatch started = new CountDownLatch(1), finalizing = new CountDownLatch(1);
    static final List<Object> references = new ArrayList<>();
    static Shared shared = new Shared();
    static Object plugin, gr\u00f6\u00dfe = new Object();

    static void block() {
        try {
            new CountDownLatch(1).await();
        } catch (InterruptedException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static void work() {
        Local local = new Local();
        perThread.set(new PerThread());
        started.countDown();
        block(); // the frame's line
        System.out.println(local);
    }

    static void makeReferences() throws Exception {
        Garbage garbage = new Garbage();
        garbage.held = shared;
        references.add(new SoftReference<>(new Soft()));
        references.add(new SoftReference<>(garbage));
        references.add(new WeakReference<>(shared));
        references.add(new PhantomReference<>(shared, new ReferenceQueue<>()));
        for (int count = 0; count < 10; count++) {
            Key key = new Key();
            byKey.put(key, new Value(key));
            new Closing();
        }
        plugin = new PluginLoader().instance();
    }

    public static void main(String[] arguments) throws Exception {
        Thread worker = new Thread(Shop::work, "worker \u2116 1");
        worker.setDaemon(true);
        worker.start();
        started.await();
        makeReferences();
        System.gc();
        finalizing.await();
        do {
            for (int count = Integer.parseInt(arguments[0]); count > 0; count--)
                orders.put(orders.size(), new Order(orders.size()));
            System.out.println("ready");
        } while (System.in.read() >= 0);
    }
}
