# Holds objects in each of the ways that Ruby has, and dumps its heap to each FILE, with more orders
# each time. It prints Ruby's own sizes of what the first dump has. Usage: shop.rb ORDERS FILE...
require "objspace"

module Shop
  class Order
    def initialize(number)
      @note = "order #{number}".ljust(200, ".")
      @lines = [number, number + 1]
    end
  end

  class Mixed
    def initialize
      @count = 1
      @label = +"after a number"
    end
  end

  Special = Class.new
  Local = Class.new
  Captured = Class.new
  Weak = Class.new
  Garbage = Struct.new(:held)
  ORDERS = []
end

def make_block
  captured = Shop::Captured.new
  proc { captured }
end

def make_garbage
  $weak[$key] = Shop::Weak.new
  100.times { Shop::Garbage.new(Shop::ORDERS[0]) }
end

count = Integer(ARGV.shift)
$texts = [+"quote \" line\n escape \e", "caf\u00e9" * 3, "x" * 5000]
$mixed = Shop::Mixed.new
$special = Shop::Special.new.extend(Comparable)
def $special.own_method; end
$anonymous = Class.new(Shop::Special).new
$block = make_block
$weak = ObjectSpace::WeakMap.new
$key = Object.new
started = Queue.new
Thread.new do
  local = Shop::Local.new
  started << true
  sleep
  local
end
started.pop

ARGV.each_with_index do |path, round|
  GC.enable
  ObjectSpace.trace_object_allocations do
    count.times { Shop::ORDERS << Shop::Order.new(Shop::ORDERS.size) }
  end
  GC.start
  GC.disable
  Thread.new { make_garbage }.join # so that no stack is left with its addresses
  File.open(path, "w") { |file| ObjectSpace.dump_all(output: file) }
  next unless round.zero?

  parts = Shop::ORDERS.flat_map { |each| each.instance_variables.map { each.instance_variable_get(_1) } }
  sizes = [Shop::ORDERS, parts, [Shop::ORDERS]].map { |all| all.sum { ObjectSpace.memsize_of(_1) } }
  puts format(%({"orders": %d, "parts": %d, "array": %d}), *sizes)
end
