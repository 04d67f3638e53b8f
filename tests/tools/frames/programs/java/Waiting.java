// Each scene ends in a call that prints "ready" and waits for input.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.locks.LockSupport;

public class Waiting {
    static native void block();
    static native void callBack();
    static native void callBackInThread();
    static native void callBackAndForget();
    static native void damageCaller();
    static native void store();

    static void calledBack() {
        block(); // in calledBack
    }

    static void inner(Runnable action) {
        action.run(); // in inner
    }

    static void outer(Runnable action) {
        inner(action); // in outer
    }

    static class Gate {
        static int turns;

        void run() {
            step(); // in run
        }

        static void step() {
            pass(); // in step
        }

        // It is never compiled, so its callers' code holds whichever way it goes.
        static void pass() {
            if (++turns == 200_000)
                block();
        }
    }

    static class Other extends Gate {
        void run() {}
    }

    static Gate gate = new Gate();

    static void compiled() {
        while (true)
            gate.run(); // in compiled
    }

    // Loading a subclass makes the code wrong that inlined Gate.run, while its frame waits.
    static void deoptimized() throws Exception {
        Thread thread = new Thread(() -> {
            try {
                System.in.read();
                Class.forName("Waiting$Other");
                System.out.println("loaded");
            } catch (Exception error) {
                System.exit(1);
            }
        });
        thread.start();
        compiled();
    }

    static void hidden() throws Throwable {
        Runnable action = () -> block(); // in a lambda
        MethodHandles.lookup()
            .findStatic(Waiting.class, "outer", MethodType.methodType(void.class, Runnable.class))
            .invoke(action);
    }

    static void größe_変数_𐐷() {
        block();
    }

    static void names() throws Exception {
        Thread thread = new Thread(Waiting::größe_変数_𐐷, "a name of more than fifteen bytes");
        new Thread(() -> {
            while (true)
                LockSupport.park();
        }, "größe 変数 𐐷 \033[2J").start();
        System.gc();
        thread.start();
        thread.join();
    }

    static void deep(int depth, Runnable action) {
        if (depth == 0)
            action.run();
        else
            deep(depth - 1, action);
    }

    // After a sleep, most of its frames are on the heap. JDK 17 cannot compile a plain call.
    static void virtual() throws Exception {
        Runnable action = () -> outer(() -> {
            for (int count = 0; count < 300; count++)
                deep(100, Thread::onSpinWait);
            deep(100, () -> {
                Thread.currentThread().setName("shopper");
                Thread.yield();
                block();
            });
        });
        ((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, action))
            .join();
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(arguments[1]);
        switch (arguments[0]) {
        case "compiled" -> compiled();
        case "deoptimized" -> deoptimized();
        case "hidden" -> hidden();
        case "names" -> names();
        case "deep" -> deep(20_000, Waiting::block);
        case "virtual" -> virtual();
        case "callback" -> callBack();
        case "foreign_thread" -> callBackInThread();
        case "forgetful" -> callBackAndForget();
        case "damaged" -> outer(() -> damageCaller());
        case "crash" -> outer(Waiting::store);
        default -> outer(Waiting::block);
        }
    }
}
