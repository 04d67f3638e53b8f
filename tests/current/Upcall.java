// Java calls qsort through the foreign function interface, and qsort calls Java back.
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandles;

public class Upcall {
    static int compare(MemorySegment first, MemorySegment second) {
        Waiting.block();
        return 0;
    }

    public static void main(String[] arguments) throws Throwable {
        System.load(arguments[0]);
        Linker linker = Linker.nativeLinker();
        FunctionDescriptor comparing = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MemorySegment callback = linker.upcallStub(
            MethodHandles.lookup().findStatic(Upcall.class, "compare", comparing.toMethodType()),
            comparing, Arena.global());
        linker.downcallHandle(linker.defaultLookup().findOrThrow("qsort"),
                              FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
            .invoke(Arena.global().allocate(8), 2L, 4L, callback);
    }
}
