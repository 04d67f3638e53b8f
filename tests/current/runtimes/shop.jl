# The program that differential.py describes, in Julia.
const PAUSE, WAIT, CRASH = 0, 1, 2
const SIGTRAP = 5
# Julia has made its standard input non-blocking, so the shell opens it anew.
const WAITER = raw"echo waiting; read line </proc/$PPID/fd/0"

# The collector stops other threads with a SIGSEGV, at which gdb would stop too.
GC.enable(false)

on_a_worker(@nospecialize(f), count) = fetch(Threads.@spawn Base.invokelatest(f, count))

@noinline function shop_price(count)
    price = count * 3
    return price
end

@noinline function shop_tax(count)
    price = shop_price(count)
    return price + 1
end

@noinline function shop_goods(count)
    price = shop_price(count)
    tax = shop_tax(count)
    return price + tax
end

@noinline function shop_postage(count)
    tax = shop_tax(count)
    return tax + 5
end

@noinline function shop_total(count)
    goods = shop_goods(count)
    postage = shop_postage(count)
    return goods + postage
end

@noinline function later(count)
    total = shop_total(count)
    return total + 2
end

@noinline function halt(how)
    how == PAUSE && return Int(ccall(:raise, Cint, (Cint,), SIGTRAP))
    how == WAIT && return Int(ccall(:system, Cint, (Cstring,), WAITER))
    return unsafe_load(Ptr{Int}(how))
end

@noinline function interlude(how)
    status = halt(how)
    return status + 1
end
