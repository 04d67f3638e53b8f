<?php
// The program that differential.py describes, in PHP.
const PAUSE = 0, WAIT = 1, CRASH = 2;

function shop_price($count)
{
    $price = $count * 3;
    return $price;
}

function shop_tax($count)
{
    $price = shop_price($count);
    return $price + 1;
}

function shop_goods($count)
{
    $price = shop_price($count);
    $tax = shop_tax($count);
    return $price + $tax;
}

function shop_postage($count)
{
    $tax = shop_tax($count);
    return $tax + 5;
}

function shop_total($count)
{
    $goods = shop_goods($count);
    $postage = shop_postage($count);
    return $goods + $postage;
}

function later($count)
{
    $total = shop_total($count);
    return $total + 2;
}

function halt($how)
{
    if ($how == PAUSE) {
        posix_kill(posix_getpid(), SIGTRAP);
    } elseif ($how == CRASH) {
        posix_kill(posix_getpid(), SIGSEGV);
    } elseif ($how == WAIT) {
        system("echo waiting; read line");
    }
    return 0;
}

function interlude($how)
{
    $status = halt($how);
    return $status + 1;
}
