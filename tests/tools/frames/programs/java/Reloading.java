// Loads, compiles and unloads two classes of the same shape by turns, so that each comes to have
// the addresses that the other had.
import java.io.InputStream;

public class Reloading extends ClassLoader {
    public static class First implements Runnable {
        static volatile int sum;

        static void add() {
            for (int count = 0; count < 2000; count++)
                sum += count;
        }

        static void call() {
            add();
        }

        public void run() {
            for (int count = 0; count < 1500; count++)
                call();
        }
    }

    public static class Second implements Runnable {
        static volatile int sum;

        static void add() {
            for (int count = 0; count < 2000; count++)
                sum += count;
        }

        static void call() {
            add();
        }

        public void run() {
            for (int count = 0; count < 1500; count++)
                call();
        }
    }

    static Runnable load(String name) throws Exception {
        try (InputStream input = Reloading.class.getResourceAsStream(name + ".class")) {
            byte[] bytes = input.readAllBytes();
            return (Runnable) new Reloading().defineClass(name, bytes, 0, bytes.length)
                .getConstructor().newInstance();
        }
    }

    static void runFirst() throws Exception {
        load("Reloading$First").run();
    }

    static void runSecond() throws Exception {
        load("Reloading$Second").run();
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        for (int round = 0; round != Integer.parseInt(arguments[0]); round++) {
            if (round % 2 == 0)
                runFirst();
            else
                runSecond();
            System.gc();
        }
    }
}
