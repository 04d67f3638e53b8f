# `light` takes a third of the time of `heavy`. Usage: split.jl MILLISECONDS, of CPU time.
function light(value)
    for _ in 1:20000
        value = value * value | 1
    end
    value
end

function heavy(value)
    for _ in 1:60000
        value = value * value | 1
    end
    value
end

function mixed(round)
    words = sort!(["w$(at * round)" for at in 1:40], by=length)
    length(replace(join(words, " "), r"\d+" => ""))
end

function work(milliseconds)
    value, round = 3, 0
    stop = ccall(:clock, Clong, ()) + 1000 * milliseconds
    while ccall(:clock, Clong, ()) < stop
        round += 1
        value = heavy(light(value)) + mixed(round)
    end
    value
end

work(parse(Int, ARGS[1]))
