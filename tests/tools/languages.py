"""A small program for each of Debian's other compilers. Each has a function named triple."""
from support import run

ADA = """\
procedure Program is
   Sink : Integer := 1 with Volatile;
   package Counter is
      function Triple (Value : Integer) return Integer with No_Inline;
   end Counter;
   package body Counter is
      function Leaf (Value : Integer) return Integer is (Value + Sink) with Inline_Always;
      function Triple (Value : Integer) return Integer is
      begin
         return Leaf (Value) * 3;
      end Triple;
   end Counter;
begin
   for Step in 1 .. Sink loop
      Sink := Counter.Triple (Step);
   end loop;
end Program;
"""
FORTRAN = """\
module counter
  integer, volatile :: sink = 1
contains
  integer function triple(value)
    integer, intent(in) :: value
    triple = leaf(value) * 3
  contains
    integer function leaf(inner)
      integer, intent(in) :: inner
      leaf = inner + sink
    end function
  end function
end module
subroutine front(value)
  use counter
  integer value
  sink = value
  entry side(value)
  sink = sink + triple(value)
end subroutine
program main
  use counter
  call front(2)
  call side(3)
  print *, sink
end program
"""
RUST = """\
mod counter {
    pub struct Pair<T>(pub T, pub T);
    impl<T: Copy + std::ops::Add<Output = T>> Pair<T> {
        #[inline(never)]
        pub fn sum(&self) -> T { self.0 + self.1 }
    }
    #[inline(never)]
    pub fn triple(value: usize) -> usize {
        (0..value).map(|step| Pair(step, value).sum()).sum::<usize>() * 3
    }
}
fn main() {
    println!("{}", counter::triple(std::env::args().count()));
}
"""
PASCAL = """\
program sample;
{$mode objfpc}{$inline on}
type Counter = class
  total: longint;
  procedure add(value: longint);
end;
function leaf(value: longint): longint; inline;
begin
  leaf := value + ParamCount;
end;
function triple(value: longint): longint;
  function nested: longint;
  begin
    nested := leaf(value);
  end;
begin
  triple := nested * 3;
end;
procedure Counter.add(value: longint);
begin
  total := total + triple(value);
end;
begin
  Counter.Create.add(2);
end.
"""
GO = """\
package main

var sink = 1

func leaf(value int) int { return value + sink }

//go:noinline
func triple(value int) int {
    return leaf(value) * 3
}

func main() { sink = triple(sink) }
"""
ASSEMBLY = """\
    .text
    .globl _start
    .type _start, @function
_start:
    call triple
    nop
    .size _start, . - _start
    .type triple, @function
triple:
    nop
label_within:
    ret
    .size triple, . - triple
    .section .text.other, "ax"
unsized:
    nop
    ret
"""


def builder(source, text, command):
    def build(directory):
        (directory / source).write_text(text)
        run(*command.split(), source, cwd=directory, timeout=600,
            env={"GOCACHE": str(directory / "cache"), "GOPATH": str(directory), "GOFLAGS": ""})
        return directory / "program"
    return build


def ada(flags=""):
    return builder("program.adb", ADA, f"gnatmake -g -O2 {flags}")


def fortran(flags=""):
    return builder("program.f90", FORTRAN, f"gfortran -g -O2 -o program {flags}")


def rust(flags=""):
    return builder("program.rs", RUST, f"/usr/bin/rustc -g -O {flags}")


def pascal(flags):
    return builder("program.pas", PASCAL, f"fpc -O1 {flags}")


def go():
    return builder("program.go", GO, "/usr/bin/go build -o program")


def assembly(compiler):
    return builder("program.s", ASSEMBLY, f"{compiler} -g -nostdlib -static -o program")
