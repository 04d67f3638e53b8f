/* Crashes in code that lli generates, a few calls deep. Edit it, and run `make demo` again. */
#include <stddef.h>

/* The demo writes this. It calls many small functions, and lli compiles each on its first call. */
void run_filler(void);

struct item {
    long id, price;
};

static struct item stock[] = {{.id = 3, .price = 250}, {.id = 2, .price = 1200}};

static const struct item *find_item(long id)
{
    for (size_t index = 0; index < sizeof stock / sizeof *stock; index++)
        if (stock[index].id == id)
            return &stock[index];
    return NULL;
}

static long price_of(const struct item *item)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): this is the crash */
    return item->price;
}

static long total_price(long count)
{
    long total = 0;
    for (long id = count; id > 0; id--)
        total += price_of(find_item(id));
    return total;
}

int main(void)
{
    run_filler();
    return total_price(3) == 0;
}
