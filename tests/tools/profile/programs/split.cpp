// `light` takes a third of the time of `heavy`. Usage: split MILLISECONDS [times]. It runs for that
// much CPU time. With `times`, it then prints CLOCK_MONOTONIC's nanoseconds at each round's end.
#include "spin.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

INLINED void light()
{
    spin(20000);
}

INLINED void heavy()
{
    spin(60000);
}

static std::size_t mixed(unsigned round)
{
    static const std::regex digits("\\d+");
    std::map<std::string, unsigned> words;
    std::string line;
    for (unsigned at = 0; at < 40; at++)
        words["w" + std::to_string(at * round)] = at;
    for (const auto &word : words)
        line += word.first + " ";
    try {
        throw std::runtime_error(std::regex_replace(line, digits, ""));
    } catch (const std::exception &error) {
        return std::string(error.what()).size();
    }
}

int main(int count, char **words)
{
    std::vector<int64_t> times;
    std::thread([&] {
        for (unsigned round = 0; cpu_time() < std::stol(words[1]) * MILLISECOND; round++) {
            light();
            heavy();
            mixed(round);
            if (count > 2)
                times.push_back(read_clock(CLOCK_MONOTONIC));
        }
    }).join();
    for (int64_t time : times)
        std::printf("%ld\n", time);
}
