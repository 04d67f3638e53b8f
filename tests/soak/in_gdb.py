"""For gdb to source. It compares what gdb says with the host's own table in functions.c."""
import gdb

SLOT_BYTES = 48
CALL_OFFSET = 24


def slots():
    """The address and the function of each slot that is not being changed."""
    table = gdb.lookup_static_symbol("slot_states").value()
    code = int(gdb.lookup_static_symbol("slot_code").value())
    states = bytes(gdb.selected_inferior().read_memory(table.address, table.type.sizeof))
    return {code + SLOT_BYTES * slot: state >> 32
            for slot, state in enumerate(memoryview(states).cast("Q")) if not state % 2}


def name_at(address):
    words = gdb.execute(f"info symbol {address}", to_string=True)
    return None if words.startswith("No symbol") else words.split()[0]


def check_names():
    named = 0
    for address, serial in slots().items():
        name = name_at(address)
        if serial:
            line = gdb.find_pc_line(address + CALL_OFFSET).line
            assert (name, line) == (f"f{serial}", serial + 1), (hex(address), serial, name, line)
            named += 1
        else:
            assert not name, (hex(address), name)
    print(f"checked {named} names")


def check_stack():
    """At end_of_chain. A function whose deferred work is not done has no variable yet."""
    truth = slots()
    frame = gdb.newest_frame().older()
    while (address := frame.pc() - (frame.pc() - min(truth)) % SLOT_BYTES) in truth:
        assert frame.name() == f"f{truth[address]}", (frame.name(), truth[address])
        serial = frame.read_var("serial")
        assert serial.is_optimized_out or serial == truth[address]
        frame = frame.older()
    assert frame.name() in ("chain_run", "functions_run"), frame.name()
    print("checked a stack")
