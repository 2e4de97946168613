// Carries an agent to a Turnstone server, or over standard input and output. Start at `run`.
#pragma once

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <io.h>
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>
#endif
#if __has_include(<execinfo.h>)
#include <execinfo.h>
#define TURNSTONE_BACKTRACE
#endif

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace turnstone {

using Json = nlohmann::json;

// What is fixed for a match. `setup` has `size`, and `deck` and `starts` or else `k`.
struct Start {
    std::string match;
    std::string game;
    int seat = 0;
    std::vector<std::string> players;
    int init_ms = 0;
    int turn_ms = 0;
    int grace_ms = 0;
    Json setup;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Start, match, game, seat, players, init_ms, turn_ms, grace_ms,
                                   setup)

// All that your seat may know, the legal moves, and the time that you have to pick one.
struct Turn {
    Json view;
    std::vector<Json> legal;
    int time_ms = 0;
    int overtime_ms = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Turn, view, legal, time_ms, overtime_ms)

// Plays one match. It has `start.init_ms` in which to be built.
class Agent {
public:
    explicit Agent(Start told) : start(std::move(told)) {}
    virtual ~Agent() = default;

    // Returns one of `turn.legal`.
    virtual Json choose(const Turn& turn) = 0;
    // Told each event once, in order. Its `kind` is moved, out, dealt or void.
    virtual void hear(const Json& /*event*/) {}
    // Told how the match ended.
    virtual void finish(const Json& /*end*/) {}

    const Start start;
};

using NewAgent = std::function<std::unique_ptr<Agent>(const Start&)>;

// A whole `main`: reads the flags, and plays each match with an agent from `new_agent`.
inline int run(int argc, char** argv, const std::string& name, const NewAgent& new_agent);

namespace detail {

constexpr const char* DEFAULT_PORT = "7878";
constexpr std::size_t LONGEST_LINE = 1 << 20;
// After this many quiet seconds we send a ping, and after as many again the connection is dead.
constexpr int PATIENCE = 5;
constexpr double FIRST_PAUSE = 0.05;
constexpr double LONGEST_PAUSE = 2;

using Words = std::set<std::string>;
inline const Words EVENT_KINDS{"moved", "out", "dealt", "void"};
inline const Words TEXT_FLAGS{"server", "ca", "lobby", "name", "token", "game", "bots"};
inline const Words NUMBER_FLAGS{"matches", "retry",   "size",    "k",   "seats",
                                "seat",    "init-ms", "turn-ms", "seed"};
inline const Words TABLE_FLAGS{"game", "size", "k", "seats", "bots", "init-ms", "turn-ms", "seed"};

constexpr const char* HELP =
    R"(A Turnstone agent. With no --server, it plays over standard input and output.

  --server ADDR    HOST[:PORT] (default port: 7878)
  --lobby NAME     the lobby to join (default: tsuro)
  --name NAME      the name to play under
  --token TOKEN    an entrant's token (default: TURNSTONE_TOKEN)
  --matches N      stop after this many matches (default: play on)
  --retry SECONDS  how long to go on trying after a lost connection (default: 120)
  --help           print this

Practice table (any of these opens one):
  --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro)
  --size N         the board's side
  --k N            tic-tac-toe: how many in a row win
  --seats N        how many play (default: 2, or one more than the bots)
  --bots NAMES     house bots, such as safe,minimax
  --seat N         the seat to ask for, from 0
  --init-ms MS     the time to get ready
  --turn-ms MS     the time for each move
  --seed N         makes the deals and the seating repeat
)";

// The command line is wrong.
struct UsageError : std::runtime_error {
    using runtime_error::runtime_error;
};

// Trying again would not help.
struct FatalError : std::runtime_error {
    using runtime_error::runtime_error;
};

// The connection failed, and another may work.
struct LostError : std::runtime_error {
    using runtime_error::runtime_error;
};

// What differs between Windows and the rest.
#ifdef _WIN32
using Handle = SOCKET;
constexpr Handle NO_SOCKET = INVALID_SOCKET;
inline void prepare_system() {
    WSADATA unused;
    WSAStartup(MAKEWORD(2, 2), &unused);
    SetConsoleOutputCP(CP_UTF8);
}
inline void close_socket(Handle handle) { closesocket(handle); }
inline int last_error() { return WSAGetLastError(); }
constexpr int CONNECTING = WSAEWOULDBLOCK;
constexpr int TIMED_OUT = WSAETIMEDOUT;
inline void set_blocking(Handle handle, bool blocking) {
    u_long mode = blocking ? 0 : 1;
    ioctlsocket(handle, FIONBIO, &mode);
}
#else
using Handle = int;
constexpr Handle NO_SOCKET = -1;
// By default, a write to a lost connection kills the program.
inline void prepare_system() { std::signal(SIGPIPE, SIG_IGN); }
inline void close_socket(Handle handle) { close(handle); }
inline int last_error() { return errno; }
constexpr int CONNECTING = EINPROGRESS;
constexpr int TIMED_OUT = ETIMEDOUT;
inline void set_blocking(Handle handle, bool blocking) {
    fcntl(handle, F_SETFL, blocking ? 0 : O_NONBLOCK);
}
#endif

// A field as text, which is empty if the field is missing or null.
inline std::string text(const Json& object, const char* key) {
    const auto field = object.find(key);
    return field != object.end() && field->is_string() ? field->get<std::string>() : "";
}

inline std::string encode(const Json& message) {
    return message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline Json decode(const std::string& line) {
    Json message = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!text(message, "type").empty()) return message;
    throw FatalError("this is not a Turnstone message: " + line.substr(0, 80));
}

inline void report_error(const Json& error, bool refused) {
    const auto said = "the server says " + text(error, "code") + ": " + text(error, "message");
    if (refused || error.value("fatal", false)) throw FatalError(said);
    std::cerr << "warning: " << said << '\n';
}

inline std::optional<std::uint64_t> whole_number(const std::string& digits) {
    std::uint64_t number = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, number);
    if (error != std::errc() || stop != end) return std::nullopt;
    return number;
}

inline std::vector<std::string> split_at_commas(const std::string& list) {
    std::vector<std::string> items(1);
    for (const char letter : list) {
        if (letter == ',') {
            items.emplace_back();
        } else {
            items.back() += letter;
        }
    }
    return items;
}

inline Json read_flags(const std::vector<std::string>& words, const std::string& name) {
    const char* token = std::getenv("TURNSTONE_TOKEN");
    Json flags{{"name", name}, {"token", token ? token : ""}, {"retry", 120}};
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        if (word == "--help" || word == "-h") return {{"help", true}};
        const auto equals = word.find('=');
        const std::string flag = word.rfind("--", 0) == 0 ? word.substr(2, equals - 2) : "";
        if (!TEXT_FLAGS.count(flag) && !NUMBER_FLAGS.count(flag)) {
            throw UsageError("unknown flag " + word + "; see --help");
        }
        const bool attached = equals != std::string::npos;
        if (!attached && ++at == words.size()) throw UsageError(word + " needs a value");
        const std::string value = attached ? word.substr(equals + 1) : words[at];
        if (flag == "bots") {
            flags[flag] = split_at_commas(value);
        } else if (TEXT_FLAGS.count(flag)) {
            flags[flag] = value;
        } else if (const auto number = whole_number(value)) {
            flags[flag] = *number;
        } else {
            throw UsageError("--" + flag + " needs a whole number, not " + value);
        }
    }
    if (flags.value("matches", Json()) == 0) throw UsageError("--matches must be at least 1");
    return flags;
}

// Null if no flag asks for one.
inline Json practice_table(const Json& flags) {
    Json table;
    for (const auto& flag : TABLE_FLAGS) {
        std::string key = flag;
        std::replace(key.begin(), key.end(), '-', '_');
        if (flags.contains(flag)) table[key] = flags.at(flag);
    }
    if (!table.is_null() || flags.contains("seat")) table.emplace("game", "tsuro");
    return table;
}

struct Address {
    std::string host;
    std::string port;
};

inline Address split_address(const std::string& server) {
    const auto starts_with = [&](const char* scheme) { return server.rfind(scheme, 0) == 0; };
    if (starts_with("tls://") || starts_with("ws://") || starts_with("wss://")) {
        throw UsageError(
            "this starter has no TLS and no WebSocket, but `turnstone connect` can carry it: "
            "turnstone connect \"./agent\" --server " + server);
    }
    const std::string rest = server.substr(starts_with("tcp://") ? 6 : 0);
    // The colons of an IPv6 address are inside brackets.
    const bool bracketed = rest.rfind('[', 0) == 0;
    const auto colon = rest.find(':', bracketed ? rest.find(']') : 0);
    std::string host = rest.substr(0, colon);
    if (bracketed) host = host.back() == ']' ? host.substr(1, host.size() - 2) : "";
    const std::string port = colon == std::string::npos ? DEFAULT_PORT : rest.substr(colon + 1);
    const auto number = whole_number(port);
    if (host.empty() || !number || *number > 65535) {
        throw UsageError("--server is HOST, HOST:PORT or [IPV6]:PORT, not " + server);
    }
    return {host, port};
}

// Hands each match to an agent, and hides from it what a reconnect repeats.
class Player {
public:
    explicit Player(NewAgent factory) : new_agent(std::move(factory)) {}

    // The reply, or null if none is due.
    Json answer(const Json& message) {
        const auto type = text(message, "type");
        if (type == "start") {
            begin(message);
            return {{"type", "ready"}, {"id", message.at("id")}};
        }
        if (!agent) return nullptr;
        if (type == "turn") {
            // The same id again means that our move was lost on the way.
            if (last_move.is_null() || last_move.at("id") != message.at("id")) {
                const Json move = agent->choose(message.get<Turn>());
                last_move = {{"type", "move"}, {"id", message.at("id")}, {"move", move}};
            }
            return last_move;
        }
        if (type == "event" && EVENT_KINDS.count(text(message, "kind"))) {
            if (events_to_skip > 0) {
                --events_to_skip;
            } else {
                ++events_heard;
                agent->hear(message);
            }
        } else if (type == "end" && is_our_match(message)) {
            agent->finish(message);
            agent.reset();
        }
        return nullptr;
    }

    bool is_our_match(const Json& message) const {
        return agent && agent->start.match == text(message, "match");
    }

    int seat() const { return agent->start.seat; }

private:
    NewAgent new_agent;
    std::unique_ptr<Agent> agent;
    int events_heard = 0;
    int events_to_skip = 0;
    Json last_move;

    void begin(const Json& start) {
        if (start.value("resumed", false) && is_our_match(start)) {
            events_to_skip = events_heard;
            return;
        }
        events_heard = events_to_skip = 0;
        last_move = nullptr;
        agent = new_agent(start.get<Start>());
    }
};

inline void play_on_stdio(const Json& flags, Player& player) {
    if (flags.contains("lobby") || flags.contains("matches") || !practice_table(flags).is_null() ||
        isatty(0)) {
        throw UsageError(
            "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. "
            "With no --server this speaks JSON on standard input and output. See --help.");
    }
    // Replies keep the real standard output to themselves, so that printing cannot garble them.
    std::FILE* replies = fdopen(dup(1), "wb");
    if (!replies) throw FatalError("standard output is closed");
    dup2(2, 1);
    std::cout << std::unitbuf;
    for (std::string line; std::getline(std::cin, line);) {
        if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
        const Json message = decode(line);
        if (text(message, "type") == "error") report_error(message, false);
        const Json reply = player.answer(message);
        std::fflush(stdout);
        if (reply.is_null()) continue;
        std::fputs(encode(reply).c_str(), replies);
        std::fflush(replies);
    }
}

// One socket, as messages.
class Connection {
public:
    explicit Connection(const Address& address) {
        addrinfo wanted{};
        wanted.ai_socktype = SOCK_STREAM;
        addrinfo* found = nullptr;
        if (getaddrinfo(address.host.c_str(), address.port.c_str(), &wanted, &found) != 0) {
            throw LostError("the name has no address");
        }
        // A name such as localhost has two addresses, and the server may listen on only one.
        int error = 0;
        for (const addrinfo* next = found; next; next = next->ai_next) {
            error = dial(*next);
            if (error == 0) break;
            close_socket(handle);
        }
        freeaddrinfo(found);
        if (error != 0) throw LostError(std::system_category().message(error));
        // Else a small message may be held back, on our clock, to be sent with the next.
        const int on = 1;
        setsockopt(handle, IPPROTO_TCP, TCP_NODELAY, reinterpret_cast<const char*>(&on), sizeof on);
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { close_socket(handle); }

    void send(const Json& message) const {
        for (std::string unsent = encode(message); !unsent.empty();) {
            const auto sent = ::send(handle, unsent.data(), static_cast<int>(unsent.size()), 0);
            // `receive` will report the failure, after any last words that explain it.
            if (sent <= 0) return;
            unsent.erase(0, sent);
        }
    }

    Json receive() {
        while (unread.find('\n') == std::string::npos) {
            if (unread.size() > LONGEST_LINE) {
                throw FatalError("this is not a Turnstone message: a line of over 1 MiB");
            }
            read_more();
        }
        const std::string line = unread.substr(0, unread.find('\n'));
        unread.erase(0, line.size() + 1);
        return decode(line);
    }

private:
    enum class Until { readable, connected };
    Handle handle = NO_SOCKET;
    std::string unread;

    // Returns 0, or the error. A blocking `connect` could take minutes to give up.
    int dial(const addrinfo& address) {
        handle = socket(address.ai_family, address.ai_socktype, address.ai_protocol);
        if (handle == NO_SOCKET) return last_error();
        set_blocking(handle, false);
        const auto length = static_cast<socklen_t>(address.ai_addrlen);
        if (connect(handle, address.ai_addr, length) != 0 && last_error() != CONNECTING) {
            return last_error();
        }
        if (!wait(Until::connected)) return TIMED_OUT;
        set_blocking(handle, true);
        int error = 0;
        socklen_t size = sizeof error;
        getsockopt(handle, SOL_SOCKET, SO_ERROR, reinterpret_cast<char*>(&error), &size);
        return error;
    }

    // False if our patience ran out first.
    bool wait(Until until) const {
        fd_set ready;
        FD_ZERO(&ready);
        FD_SET(handle, &ready);
        fd_set failed = ready;
        timeval limit{PATIENCE, 0};
        return select(static_cast<int>(handle) + 1, until == Until::readable ? &ready : nullptr,
                      until == Until::connected ? &ready : nullptr, &failed, &limit) > 0;
    }

    void read_more() {
        for (bool pinged = false; !wait(Until::readable); pinged = true) {
            if (pinged) throw LostError("timed out");
            send({{"type", "ping"}});
        }
        char chunk[16384];
        const auto count = recv(handle, chunk, sizeof chunk, 0);
        if (count < 0) throw LostError(std::system_category().message(last_error()));
        if (count == 0) throw LostError("it closed the connection");
        unread.append(chunk, count);
    }
};

// A stay on a server, carried over one connection after another.
class Session {
public:
    Session(const Json& given, Player& seated)
        : flags(given), player(seated), server(text(given, "server")),
          address(split_address(server)), table(practice_table(given)) {
        if (flags.contains("ca")) throw UsageError("--ca is no use, as this starter has no TLS");
        const std::string unique = "practice-" + std::to_string(random());
        lobby = flags.value("lobby", table.is_null() ? "tsuro" : unique);
    }

    void play() {
        using Clock = std::chrono::steady_clock;
        using Seconds = std::chrono::duration<double>;
        const Json& retry = flags.at("retry");
        Clock::time_point lost_at;
        double pause = FIRST_PAUSE;
        for (;;) {
            welcomed = false;
            try {
                Connection connection(address);
                return converse(connection);
            } catch (const LostError& error) {
                const std::string why = error.what();
                if (flags.contains("matches") && matches_left() == 0) return;
                if (welcomed) {
                    std::cerr << "warning: lost the connection to " << server << ": " << why
                              << "; reconnecting\n";
                    lost_at = Clock::now();
                    pause = FIRST_PAUSE;
                } else if (secret.empty()) {
                    throw FatalError("cannot reach " + server + ": " + why +
                                     "; is `turnstone serve` running there?");
                } else if (Clock::now() - lost_at >= Seconds(retry.get<double>())) {
                    throw FatalError("could not get back to " + server + " in " + retry.dump() +
                                     " s: " + why);
                }
            }
            // At random, so that a whole class does not come back in the same instant.
            std::uniform_real_distribution<double> jittered(pause / 2, pause);
            std::this_thread::sleep_for(Seconds(jittered(random)));
            pause = std::min(2 * pause, LONGEST_PAUSE);
        }
    }

private:
    const Json& flags;
    Player& player;
    const std::string server;
    const Address address;
    const Json table;
    std::random_device random;
    std::string lobby;
    std::string secret;
    bool welcomed = false;
    bool joined = false;
    std::set<std::string> ended;

    void converse(Connection& connection) {
        Json hello{{"type", "hello"}, {"protocol", 1}, {"name", flags.at("name")}};
        if (!text(flags, "token").empty()) hello["token"] = flags.at("token");
        if (!secret.empty()) hello["resume"] = secret;
        connection.send(hello);
        for (;;) {
            const Json message = connection.receive();
            if (text(message, "type") == "bye") {
                const auto reason = text(message, "reason");
                if (reason == "shutdown") throw LostError("the server is stopping");
                if (reason == "replaced") {
                    throw FatalError("replaced: another connection took this one's place");
                }
                return;
            }
            const Json reply = answer(message);
            if (!reply.is_null()) connection.send(reply);
        }
    }

    Json answer(const Json& message) {
        const auto type = text(message, "type");
        if (type == "welcome") {
            std::cerr << "connected as " << text(message, "name") << '\n';
            welcomed = true;
            secret = text(message, "session");
            joined = joined && message.value("resumed", false);
            return joined ? Json() : join();
        }
        if (type == "joined") {
            std::cerr << "joined " << text(message, "lobby") << "; waiting for a table\n";
            joined = true;
        } else if (type == "error") {
            report_error(message, !(welcomed && joined));
        } else if (type == "end" && ended.insert(text(message, "match")).second) {
            show_result(message);
        }
        return player.answer(message);
    }

    Json join() const {
        Json message{{"type", "join"}, {"lobby", lobby}};
        if (flags.contains("matches")) message["matches"] = matches_left();
        if (flags.contains("seat")) message["seat"] = flags.at("seat");
        if (!table.is_null()) message["table"] = table;
        return message;
    }

    std::uint64_t matches_left() const {
        return flags.at("matches").get<std::uint64_t>() - ended.size();
    }

    void show_result(const Json& end) const {
        const auto outcome = end.value("void", false) ? "void" : text(end, "outcome");
        std::cout << "match " << text(end, "match") << ": " << outcome << '\n';
        for (const Json& result : end.at("results")) {
            const bool ours = player.is_our_match(end) && result.at("seat") == player.seat();
            std::cout << (ours ? '>' : ' ') << " seat " << result.at("seat") << ", "
                      << text(result, "name") << ": rank " << result.at("rank");
            if (!text(result, "fault").empty()) std::cout << ", " << text(result, "fault");
            if (!text(result, "detail").empty()) std::cout << ": " << text(result, "detail");
            std::cout << '\n';
        }
        if (!text(end, "replay").empty()) std::cout << "replay: " << text(end, "replay") << '\n';
        std::cout.flush();
    }
};

// The agent's exceptions are left uncaught, so that the stack is still whole when they get here.
[[noreturn]] inline void show_crash() {
    std::fflush(stdout);
    try {
        if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
        std::cerr << "error: uncaught exception: " << error.what() << '\n';
    } catch (...) {
        std::cerr << "error: uncaught exception\n";
    }
#ifdef TURNSTONE_BACKTRACE
    void* frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, 64), 2);
#endif
    std::_Exit(1);
}

// The program is lost anyway, so it is worth the risk of printing from a signal handler.
inline void show_segfault(int) {
    std::fputs("error: segmentation fault; -fsanitize=address would say where\n", stderr);
#ifdef TURNSTONE_BACKTRACE
    void* frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, 64), 2);
#endif
    std::_Exit(1);
}

}  // namespace detail

inline int run(int argc, char** argv, const std::string& name, const NewAgent& new_agent) {
    std::set_terminate(detail::show_crash);
    std::signal(SIGSEGV, detail::show_segfault);
    detail::prepare_system();
    try {
        const Json flags = detail::read_flags({argv + 1, argv + argc}, name);
        detail::Player player(new_agent);
        if (flags.contains("help")) {
            std::cout << detail::HELP;
        } else if (flags.contains("server")) {
            detail::Session(flags, player).play();
        } else {
            detail::play_on_stdio(flags, player);
        }
        return 0;
    } catch (const detail::UsageError& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 2;
    } catch (const detail::FatalError& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}

}  // namespace turnstone
