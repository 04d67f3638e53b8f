// `light` takes a third of the time of `heavy`. Usage: split MILLISECONDS, of CPU time.
#include "spin.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <regex>
#include <stdexcept>
#include <string>
#include <thread>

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

int main(int, char **words)
{
    std::thread([words] {
        int64_t start = read_clock(CLOCK_MONOTONIC);
        unsigned round = 0;
        for (; cpu_time() < std::stol(words[1]) * MILLISECOND; round++) {
            light();
            heavy();
            mixed(round);
        }
        std::printf("%u rounds in %f s\n", round,
                    double(read_clock(CLOCK_MONOTONIC) - start) / SECOND);
    }).join();
}
