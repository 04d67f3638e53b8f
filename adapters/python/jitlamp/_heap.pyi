from os import PathLike

def heap_snapshot(
    path: str | bytes | PathLike[str] | PathLike[bytes], *, omit_strings: bool = False
) -> None: ...
