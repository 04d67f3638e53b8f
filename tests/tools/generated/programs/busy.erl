-module(busy).
-export([main/0]).

inner(0, Sum) -> Sum;
inner(Count, Sum) -> inner(Count - 1, Sum + Count rem 7).

middle(Count) -> inner(Count, 0) + erlang:phash2(lists:seq(1, 30)).

outer(Sum) -> outer((middle(100) + Sum) rem 1000).

main() ->
    io:format("ready~n"),
    1 + outer(0).
