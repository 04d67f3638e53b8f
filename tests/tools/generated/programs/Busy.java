public class Busy {
    static volatile long sink;

    static long inner(int count) {
        long sum = 0;
        for (int at = 0; at < count; at++)
            sum += at % 7 + sink;
        return sum;
    }

    static long middle(int count) {
        return inner(count) + 1;
    }

    static void outer() {
        for (long round = 0; ; round++) {
            sink = middle(100) & 1;
            if (round == 1000000)
                System.out.println("ready");
        }
    }

    public static void main(String[] arguments) {
        outer();
    }
}
