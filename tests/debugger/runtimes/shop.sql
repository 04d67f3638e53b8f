-- The program that differential.py describes, for PostgreSQL. The server compiles a query's
-- expressions and frees them when the query ends. So each function here is a cursor, whose code
-- lives as long as the transaction, and a call fetches one row from it.
SET jit = off;
CREATE TABLE calls AS SELECT FROM generate_series(1, 100);

CREATE FUNCTION ask(name refcursor) RETURNS int LANGUAGE plpgsql AS $$
DECLARE answer int;
BEGIN
    FETCH name INTO answer;
    RETURN answer;
END $$;

-- This takes its argument for the address of a text.
CREATE FUNCTION crash(bigint) RETURNS int LANGUAGE internal AS 'textlen';

CREATE FUNCTION act() RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('shop.how') = 'PAUSE' THEN
        PERFORM pg_cancel_backend(pg_backend_pid());
    ELSIF current_setting('shop.how') = 'WAIT' THEN
        RAISE NOTICE 'waiting';
        PERFORM pg_advisory_lock(1);
    ELSE
        PERFORM crash(8);
    END IF;
    RETURN 0;
END $$;

BEGIN;
SET jit = on;
DECLARE shop_price CURSOR FOR SELECT random()::int FROM calls;
DECLARE shop_tax CURSOR FOR SELECT ask('shop_price') + 1 FROM calls;
DECLARE shop_goods CURSOR FOR SELECT ask('shop_price') + ask('shop_tax') FROM calls;
DECLARE shop_postage CURSOR FOR SELECT ask('shop_tax') + 5 FROM calls;
DECLARE shop_total CURSOR FOR SELECT ask('shop_goods') + ask('shop_postage') FROM calls;
DECLARE later CURSOR FOR SELECT ask('shop_total') + 2 FROM calls;
DECLARE halt CURSOR FOR SELECT act() FROM calls;
DECLARE interlude CURSOR FOR SELECT ask('halt') + 1 FROM calls;
