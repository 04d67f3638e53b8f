def inner(count)
  (count * 3).to_s.length
end

def middle(count)
  [count, 3, 1].sort_by { |each| inner(each) }.length
end

def outer
  round = 0
  loop do
    middle(round += 1)
    $stdout.syswrite("ready\n") if round == 20_000
  end
end

outer
