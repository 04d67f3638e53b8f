import java.io.BufferedOutputStream;
import java.io.File;
import java.io.PrintStream;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;

/**
 * Prints what VisualVM's heap library finds: a line with an object's address, size, retained size
 * and class, for every object or for the COUNT that retain most. Or it prints each class's retained
 * size and name. Usage: java Judge FILE [COUNT | classes]
 */
public class Judge {
    static final PrintStream out = new PrintStream(new BufferedOutputStream(System.out));

    static void print(Instance object) {
        out.println(object.getInstanceId() + " " + object.getSize() + " " + object.getRetainedSize()
                    + " " + object.getJavaClass().getName());
    }

    public static void main(String[] arguments) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        if (arguments.length > 1 && arguments[1].equals("classes")) {
            for (Object each : heap.getAllClasses())
                out.println(((JavaClass) each).getRetainedSizeByClass() + " "
                            + ((JavaClass) each).getName());
        } else if (arguments.length > 1) {
            for (Object each : heap.getBiggestObjectsByRetainedSize(Integer.parseInt(arguments[1])))
                print((Instance) each);
        } else {
            for (Object owner : heap.getAllClasses())
                for (Object each : ((JavaClass) owner).getInstances())
                    print((Instance) each);
        }
        out.flush();
    }
}
