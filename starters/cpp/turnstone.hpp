// What an agent is, and `run`, which makes a program of one. The wire is in client/.
#pragma once

#include <chrono>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/crash.hpp"
#include "client/flags.hpp"
#include "client/messages.hpp"
#include "client/session.hpp"
#include "client/stdio.hpp"
#include "client/system.hpp"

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
    // Your time for the whole game, or 0 if there is no such clock, and what each move adds to it.
    int clock_ms = 0;
    int increment_ms = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Start, match, game, seat, players, init_ms, turn_ms, grace_ms,
                                   setup)

// All that your seat may know, the legal moves, and the time that you have to pick one.
struct Turn {
    Json view;
    std::vector<Json> legal;
    // The time to spend on this move. With a clock for the whole game, it is a safe share of that.
    int time_ms = 0;
    int overtime_ms = 0;
    // The most that this move may take. It is `time_ms`, unless there is a clock for the game.
    int limit_ms = time_ms;
    // What that clock had left as this turn began.
    double clock_ms = std::numeric_limits<double>::infinity();
    std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();

    // What is left of `time_ms`.
    double time_left_ms() const { return time_ms - spent_ms(); }

    // What is left of your clock for the whole game, or infinity if there is none.
    double clock_left_ms() const { return clock_ms - spent_ms(); }

    // Whether this share of `time_ms` has gone. Ask often as you search, and then move.
    bool should_stop(double share = 0.8) const { return spent_ms() >= share * time_ms; }

    double spent_ms() const {
        const auto spent = std::chrono::steady_clock::now() - began;
        return std::chrono::duration<double, std::milli>(spent).count();
    }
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

// Gives the program a flag of your own, such as `add_flag("depth", "3")`. Call it before `run`.
inline void add_flag(const std::string& name, const std::string& usual) {
    client::own_flags[name] = usual;
}

// The value of one of your own flags.
inline const std::string& flag(const std::string& name) { return client::own_flags.at(name); }

namespace client {
inline Json info;
}

// Keeps your reasoning with the move that you are choosing. Anyone can read the replay.
inline void report(double value, int depth, long long nodes, const std::string& text = "") {
    client::info = {{"value", value}, {"depth", depth}, {"nodes", nodes}, {"text", text}};
}

namespace client {

inline const std::set<std::string> EVENT_KINDS{"moved", "out", "dealt", "void"};

inline Start read_start(const Json& message) {
    auto start = message.get<Start>();
    start.clock_ms = message.value("clock_ms", 0);
    start.increment_ms = message.value("increment_ms", 0);
    return start;
}

inline Turn read_turn(const Json& message) {
    auto turn = message.get<Turn>();
    turn.limit_ms = message.value("limit_ms", turn.time_ms);
    turn.clock_ms = message.value("clock_ms", turn.clock_ms);
    return turn;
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
                info = nullptr;
                const Json move = agent->choose(read_turn(message));
                last_move = {{"type", "move"}, {"id", message.at("id")}, {"move", move}};
                if (!info.is_null()) last_move["info"] = info;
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

private:
    NewAgent new_agent;
    std::unique_ptr<Agent> agent;
    int events_heard = 0;
    int events_to_skip = 0;
    Json last_move;

    bool is_our_match(const Json& message) const {
        return agent && agent->start.match == text(message, "match");
    }

    void begin(const Json& start) {
        if (start.value("resumed", false) && is_our_match(start)) {
            events_to_skip = events_heard;
            return;
        }
        events_heard = events_to_skip = 0;
        last_move = nullptr;
        agent = new_agent(read_start(start));
    }
};

}  // namespace client

// A whole `main`: reads the flags, and plays each match with an agent from `new_agent`.
inline int run(int argc, char** argv, const std::string& name, const NewAgent& new_agent) {
    client::show_crashes();
    client::prepare_system();
    try {
        const Json flags = client::read_flags({argv + 1, argv + argc}, name);
        client::Player player(new_agent);
        const auto answer = [&](const Json& message) { return player.answer(message); };
        if (flags.contains("help")) {
            std::cout << client::help();
        } else if (flags.contains("server")) {
            client::Session(flags, answer).play();
        } else {
            client::play_on_stdio(flags, answer);
        }
        return 0;
    } catch (const client::UsageError& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 2;
    } catch (const client::FatalError& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}

}  // namespace turnstone
