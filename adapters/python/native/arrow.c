/* Asking pyarrow would make objects, release the GIL and run the code of extension types, so the
 * C++ objects are read directly. Their layout is no promise of Arrow's. So every read goes through
 * the kernel and cannot fault, and memory counts only where the run-time type information names a
 * buffer that owns it. With another layout, the sizes are missing and nothing else is wrong. */
#include "arrow.h"

#include "numpy.h"

#include <sys/uio.h>

typedef enum node_kind {
    NODE_TABLE,
    NODE_RECORD_BATCH,
    NODE_CHUNKED_ARRAY,
    NODE_ARRAY_DATA,
    NODE_BUFFER,
    NODE_ARRAY /* only wraps an ArrayData, and stands for that */
} node_kind;

/* The sizes are of the objects themselves, with their shared_ptr's counts. */
static const struct {
    const char *name;
    size_t size;
} kinds[] = {[NODE_TABLE] = {"arrow::Table", 72},
             [NODE_RECORD_BATCH] = {"arrow::RecordBatch", 128},
             [NODE_CHUNKED_ARRAY] = {"arrow::ChunkedArray", 72},
             [NODE_ARRAY_DATA] = {"arrow::ArrayData", 136},
             [NODE_BUFFER] = {"arrow::Buffer", 96}};

/* Offsets in bytes. A list is a std::vector of std::shared_ptr. */
enum {
    WRAPPED_OBJECT = 32, /* in pyarrow's object, after its weak references and Cython's methods */
    TABLE_COLUMNS = 32,  /* a record batch has them there too */
    CHUNKED_ARRAY_CHUNKS = 0,
    ARRAY_DATA = 8,
    DATA_BUFFERS = 40,
    DATA_CHILDREN = 64,
    DATA_DICTIONARY = 88,
    BUFFER_DATA = 16,
    BUFFER_SIZE = 24,
    BUFFER_CAPACITY = 32,
    BUFFER_PARENT = 48,
    BUFFER_END = 80,
    SHARED_POINTER_BYTES = 16
};

#define MOST_CHILDREN ((size_t)1 << 24)
#define MOST_BUFFER_BYTES ((size_t)1 << 46)

struct arrow_node {
    node_kind kind;
    uintptr_t address;
    size_t size;
    PyObject *owner; /* whose memory a buffer shows, or NULL */
    bool is_marked;
    size_t child_count;
    arrow_node **children;
};

static bool read_bytes(uintptr_t address, void *out, size_t count)
{
    struct iovec to = {out, count}, from = {(void *)address, count};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)count;
}

/* 0 if it cannot be read. */
static uintptr_t read_word(uintptr_t address)
{
    uintptr_t word;
    return read_bytes(address, &word, sizeof word) ? word : 0;
}

typedef struct class_name {
    char mangled[40];
} class_name;

/* In the Itanium C++ ABI, the word before a virtual table leads to a std::type_info. */
static class_name class_of(uintptr_t object)
{
    class_name name = {""};
    uintptr_t type_info = read_word(read_word(object) - sizeof(void *));
    read_bytes(read_word(type_info + sizeof(void *)), name.mangled, sizeof name.mangled - 1);
    return name;
}

static bool is_class(const class_name *name, const char *mangled)
{
    return !strcmp(name->mangled, mangled);
}

/* A new node goes on `unread`. NULL for a null pointer, and if memory ran out. */
static arrow_node *find_node(walk *walk, list *unread, node_kind kind, uintptr_t address)
{
    if (kind == NODE_ARRAY) {
        kind = NODE_ARRAY_DATA;
        address = address ? read_word(address + ARRAY_DATA) : 0;
    }
    arrow_node *node = address ? table_get(&walk->arrow_nodes, (void *)address) : NULL;
    if (node || !address)
        return node;
    node = calloc(1, sizeof *node);
    if (!node || !table_put(&walk->arrow_nodes, (void *)address, node)) {
        free(node);
        walk->is_out_of_memory = true;
        return NULL;
    }
    *node = (arrow_node){.kind = kind, .address = address, .size = kinds[kind].size};
    walk->is_out_of_memory |= !list_push(unread, node);
    return node;
}

/* Adds the targets of `count` shared pointers, of which the first lies at `first`. */
static void add_children(walk *walk, list *unread, arrow_node *node, node_kind kind,
                         uintptr_t first, size_t count)
{
    void *larger =
        realloc((void *)node->children, (node->child_count + count) * sizeof(arrow_node *));
    if (!larger) {
        walk->is_out_of_memory = true;
        return;
    }
    node->children = (arrow_node **)larger;
    for (size_t at = 0; at < count; at++) {
        arrow_node *child =
            find_node(walk, unread, kind, read_word(first + at * SHARED_POINTER_BYTES));
        if (child)
            node->children[node->child_count++] = child;
    }
}

static void add_list(walk *walk, list *unread, arrow_node *node, node_kind kind, size_t offset)
{
    uintptr_t ends[2];
    if (!read_bytes(node->address + offset, ends, sizeof ends))
        return;
    size_t bytes = ends[1] - ends[0], count = bytes / SHARED_POINTER_BYTES;
    if (!count || count > MOST_CHILDREN || bytes % SHARED_POINTER_BYTES)
        return;
    node->size += bytes;
    add_children(walk, unread, node, kind, ends[0], count);
}

/* Each of these two classes holds a Python object, and has the address of its data once more. */
static PyObject *owner_of_buffer(uintptr_t buffer, const class_name *name)
{
    uintptr_t data = read_word(buffer + BUFFER_DATA), first = read_word(buffer + BUFFER_END);
    if (data && is_class(name, "N5arrow2py11NumPyBufferE") &&
        read_word(first + offsetof(numpy_array, data)) == data)
        return (PyObject *)first;
    if (data && is_class(name, "N5arrow2py8PyBufferE") && first == data)
        return (PyObject *)read_word(buffer + BUFFER_END + offsetof(Py_buffer, obj));
    return NULL;
}

/* A slice is a plain Buffer or a MutableBuffer, with a parent. */
static void read_buffer(walk *walk, list *unread, arrow_node *node)
{
    class_name name = class_of(node->address);
    if (is_class(&name, "N5arrow10PoolBufferE") || is_class(&name, "N5arrow15StlStringBufferE")) {
        size_t capacity = read_word(node->address + BUFFER_CAPACITY);
        if (read_word(node->address + BUFFER_SIZE) <= capacity && capacity < MOST_BUFFER_BYTES)
            node->size += capacity;
    } else if (is_class(&name, "N5arrow6BufferE") || is_class(&name, "N5arrow13MutableBufferE")) {
        add_children(walk, unread, node, NODE_BUFFER, node->address + BUFFER_PARENT, 1);
    } else {
        node->owner = owner_of_buffer(node->address, &name);
        refer_in_ledger(walk, node->owner, true);
    }
}

static void read_columns(walk *walk, list *unread, arrow_node *node)
{
    class_name name = class_of(node->address);
    if (is_class(&name, "N5arrow11SimpleTableE"))
        add_list(walk, unread, node, NODE_CHUNKED_ARRAY, TABLE_COLUMNS);
    else if (is_class(&name, "N5arrow17SimpleRecordBatchE"))
        add_list(walk, unread, node, NODE_ARRAY_DATA, TABLE_COLUMNS);
}

static void read_node(walk *walk, list *unread, arrow_node *node)
{
    switch (node->kind) {
    case NODE_CHUNKED_ARRAY:
        add_list(walk, unread, node, NODE_ARRAY, CHUNKED_ARRAY_CHUNKS);
        break;
    case NODE_ARRAY_DATA:
        add_list(walk, unread, node, NODE_BUFFER, DATA_BUFFERS);
        add_list(walk, unread, node, NODE_ARRAY_DATA, DATA_CHILDREN);
        add_children(walk, unread, node, NODE_ARRAY_DATA, node->address + DATA_DICTIONARY, 1);
        break;
    case NODE_BUFFER:
        read_buffer(walk, unread, node);
        break;
    default:
        read_columns(walk, unread, node);
    }
}

static node_kind kind_of(family family)
{
    switch (family) {
    case FAMILY_ARROW_TABLE:
        return NODE_TABLE;
    case FAMILY_ARROW_RECORD_BATCH:
        return NODE_RECORD_BATCH;
    case FAMILY_ARROW_CHUNKED_ARRAY:
        return NODE_CHUNKED_ARRAY;
    case FAMILY_ARROW_ARRAY:
        return NODE_ARRAY;
    default:
        return NODE_BUFFER;
    }
}

/* All is read once, while the ledger counts, so later passes agree whatever Arrow's threads do. */
static void read_graph(walk *walk, PyObject *object, family family)
{
    list unread = {0};
    uintptr_t wrapped = read_word((uintptr_t)object + WRAPPED_OBJECT);
    arrow_node *top = find_node(walk, &unread, kind_of(family), wrapped);
    walk->is_out_of_memory |= top && !table_put(&walk->arrow_wrappers, object, top);
    while (unread.count)
        read_node(walk, &unread, unread.items[--unread.count]);
    list_release(&unread);
}

static void mark_owners(walk *walk, arrow_node *top)
{
    list waiting = {0};
    for (arrow_node *node = top; node;
         node = waiting.count ? waiting.items[--waiting.count] : NULL) {
        if (node->is_marked)
            continue;
        node->is_marked = true;
        refer_in_ledger(walk, node->owner, true);
        for (size_t at = 0; at < node->child_count; at++)
            walk->is_out_of_memory |= !list_push(&waiting, node->children[at]);
    }
    list_release(&waiting);
}

void arrow_refer(walk *walk, PyObject *object, family family)
{
    arrow_node *top = table_get(&walk->arrow_wrappers, object);
    if (is_counting(walk))
        read_graph(walk, object, family);
    else if (!walk->writer)
        mark_owners(walk, top);
    else if (top)
        jitlamp_heap_field(walk->writer, JITLAMP_HEAP_INTERNAL, "data", tagged(top, TAG_ARROW));
}

void arrow_describe(walk *walk, const arrow_node *node)
{
    jitlamp_heap_object(walk->writer, JITLAMP_HEAP_NATIVE, kinds[node->kind].name, node->size, 0);
    for (size_t at = 0; at < node->child_count; at++)
        jitlamp_heap_element(walk->writer, JITLAMP_HEAP_INTERNAL, at,
                             tagged(node->children[at], TAG_ARROW));
    refer_internally(walk, "owner", node->owner);
}

void arrow_release(table *nodes)
{
    for (size_t at = 0; at < nodes->capacity; at++) {
        arrow_node *node = nodes->entries[at].value;
        if (node)
            free((void *)node->children);
        free(node);
    }
    table_release(nodes);
}
