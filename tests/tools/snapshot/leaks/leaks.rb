# Programs on Ruby's libraries, each with and without a leak. trial.py describes the protocol.
# Usage: ruby leaks.rb NAME leaky|healthy SNAPSHOT
require "json"
require "objspace"

NAME, MODE, SNAPSHOT = ARGV
LEAKS = MODE == "leaky"

class Widget
  def initialize = @pixels = "x" * 5000
  def update = nil
end

PROGRAMS = {
  "observer" => lambda {
    require "observer"
    $theme = Class.new { include Observable }.new
    2000.times do
      $theme.add_observer(widget = Widget.new)
      $theme.delete_observer(widget) unless LEAKS
    end
  },
  "erb-templates" => lambda {
    require "erb"
    $templates = {}
    2000.times { |id| $templates[LEAKS ? id : 0] = ERB.new("<%= #{id} %>#{'text ' * 1000}") }
  },
  "queue-backlog" => lambda {
    require "ostruct"
    $jobs = Queue.new
    2000.times do |id|
      $jobs << OpenStruct.new(id: id, body: "x" * 5000)
      $jobs.pop unless LEAKS
    end
  },
  "set-of-documents" => lambda {
    require "set"
    require "yaml"
    $seen = Set.new
    1000.times { |id| $seen << YAML.safe_load("{id: #{LEAKS ? id : 0}, text: #{'x' * 8000}}") }
  }
}.freeze

def clear(holder)
  address = format('"address":"0x%x"', holder["object"]["id"])
  ObjectSpace.each_object(Object.const_get(holder["object"]["class"])) do |object|
    next unless ObjectSpace.dump(object).start_with?("{#{address}")
    next object.clear if object.respond_to?(:clear)

    object.instance_variables.each { |name| object.remove_instance_variable(name) }
  end
end

def used
  3.times { GC.start }
  ObjectSpace.memsize_of_all
end

if NAME
  # Another thread's stack is gone afterwards, with whatever stale pointers it had.
  Thread.new { PROGRAMS.fetch(NAME).call && nil }.join
  used
  File.open(SNAPSHOT, "w") { |file| ObjectSpace.dump_all(output: file) }
  puts "ready"
  $stdout.flush
  holders = JSON.parse($stdin.read)
  before = used
  holders.each { |holder| clear(holder) unless holder["clear"] == "roots" }
  puts before - used
else
  puts PROGRAMS.keys
end
