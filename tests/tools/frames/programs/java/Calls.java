// Short calls of many kinds, so that a stop often finds a frame half made. java.py has the graph.
import java.util.function.IntUnaryOperator;

public class Calls {
    interface Shape {
        int area(int size);
    }

    static class Square implements Shape {
        public int area(int size) {
            return leaf(size) * size;
        }
    }

    static class Line implements Shape {
        public int area(int size) {
            return size;
        }
    }

    static class Ring implements Shape {
        public synchronized int area(int size) {
            return many(size, 1, 2, 3, 4, 5, 6, 7, 8);
        }
    }

    static final Shape[] SHAPES = {new Square(), new Line(), new Ring()};
    static final RuntimeException FAILURE = new RuntimeException();
    static int[] numbers = new int[200];
    static int sum;

    static int leaf(int value) {
        return value * 31 + 7;
    }

    static int many(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
        return leaf(a + b + c + d) + e + f + g + h + i;
    }

    static int doubled(int value) {
        return leaf(value) * 2;
    }

    static void fail() {
        throw FAILURE;
    }

    static void pass() {
        fail();
    }

    static void copy() {
        int[] copy = new int[numbers.length];
        System.arraycopy(numbers, 1, copy, 0, numbers.length - 1);
        copy[0] = (int)Math.sin(sum) + (int)System.nanoTime();
        numbers = copy;
    }

    static void turn(int count, IntUnaryOperator function) {
        for (Shape shape : SHAPES)
            sum += shape.area(count);
        sum += function.applyAsInt(count);
        if (count % 8 == 0)
            copy();
        try {
            if (count % 64 == 0)
                pass();
        } catch (RuntimeException failure) {
            sum++;
        }
    }

    public static void main(String[] arguments) {
        IntUnaryOperator function = Calls::doubled;
        turn(0, function);
        System.out.println("ready");
        for (int count = 0;; count++)
            turn(count, function);
    }
}
