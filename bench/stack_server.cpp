// A server for the benchmark of `jitlamp stack`. Its threads wait in the ways that a server's do.
// Usage: stack_server THREADS. It prints a line when they have all started. After that, a line on
// standard input starts a busy thread, and the next one ends it and prints its longest pause.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <regex>
#include <string>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace
{

using clock_type = std::chrono::steady_clock;

template <typename Item> class Queue
{
  public:
    Item pop()
    {
        std::unique_lock<std::mutex> held(lock);
        arrived.wait(held, [this] { return !items.empty(); });
        Item item = std::move(items.front());
        items.pop_front();
        return item;
    }

  private:
    std::mutex lock;
    std::condition_variable arrived;
    std::deque<Item> items;
};

class Server
{
  public:
    void work()
    {
        for (;;)
            route(requests.pop());
    }

    void poll()
    {
        int poller = epoll_create1(0);
        for (epoll_event event{};;)
            if (epoll_wait(poller, &event, 1, -1) > 0)
                route(std::to_string(event.data.fd));
    }

    void receive()
    {
        int ends[2];
        std::string request(256, ' ');
        if (!socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
            while (read(ends[0], request.data(), request.size()) > 0)
                route(request);
    }

    void expire()
    {
        for (;; counts.clear())
            std::this_thread::sleep_for(std::chrono::hours(1));
    }

    void await()
    {
        std::promise<std::string> reply;
        route(reply.get_future().get());
    }

  private:
    void route(const std::string &request)
    {
        std::smatch found;
        if (std::regex_search(request, found, path))
            counts[found[1]]++;
    }

    Queue<std::string> requests;
    std::regex path{"GET (/\\S*)"};
    std::map<std::string, long> counts;
};

clock_type::duration longest_pause(const std::atomic<bool> &is_wanted)
{
    clock_type::duration longest{};
    for (auto last = clock_type::now(); is_wanted;) {
        auto now = clock_type::now();
        longest = std::max(longest, now - last);
        last = now;
    }
    return longest;
}

void serve(int count)
{
    static Server server;
    const std::vector<std::function<void(Server &)>> jobs = {
        &Server::work, &Server::poll,   &Server::work, &Server::receive,
        &Server::work, &Server::expire, &Server::work, &Server::await};
    for (int at = 1; at < count; at++)
        std::thread(jobs[at % jobs.size()], std::ref(server)).detach();
    std::cout << "ready\n" << std::flush;
    for (std::string line; std::getline(std::cin, line);) {
        std::atomic<bool> is_wanted{true};
        auto pause = std::async(std::launch::async, longest_pause, std::cref(is_wanted));
        std::cout << "busy\n" << std::flush;
        std::getline(std::cin, line);
        is_wanted = false;
        std::cout << std::chrono::duration<double>(pause.get()).count() << '\n' << std::flush;
    }
}

} // namespace

int main(int count, char **words)
{
    try {
        serve(count > 1 ? std::stoi(words[1]) : 1);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        _exit(1);
    }
    _exit(0);
}
