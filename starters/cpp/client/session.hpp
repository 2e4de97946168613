// Says hello, joins a lobby, prints the results, and comes back after a lost connection.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "connection.hpp"
#include "flags.hpp"
#include "messages.hpp"

namespace turnstone::client {

constexpr double FIRST_PAUSE = 0.05;
constexpr double LONGEST_PAUSE = 2;

// A stay on a server, carried over one connection after another.
class Session {
public:
    Session(const Json& given, Answer seated)
        : flags(given), player(std::move(seated)), server(text(given, "server")),
          address(split_address(server)), table(practice_table(given)) {
        if (flags.contains("ca")) throw UsageError("--ca needs TLS, which this starter lacks");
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
                connection.upgrade(address);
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
                    throw FatalError("could not reconnect to " + server + " in " + retry.dump() +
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
    const Answer player;
    const std::string server;
    const Address address;
    const Json table;
    std::random_device random;
    std::string lobby;
    std::string secret;
    bool welcomed = false;
    bool joined = false;
    Json start;
    std::set<std::string> ended;

    void converse(Connection& connection) {
        Json hello{{"type", "hello"}, {"protocol", 1}, {"name", flags.at("name")}};
        if (!text(flags, "token").empty()) hello["token"] = flags.at("token");
        if (!secret.empty()) hello["resume"] = secret;
        // A `ping` before `hello` asks the server whether it accepts a token without TLS.
        bool is_asking = hello.contains("token") && !address.is_loopback();
        connection.send(is_asking ? Json{{"type", "ping"}} : hello);
        for (;;) {
            const Json message = connection.receive();
            if (is_asking && text(message, "type") == "pong") {
                is_asking = false;
                connection.send(hello);
            }
            if (text(message, "type") == "bye") {
                const auto reason = text(message, "reason");
                if (reason == "shutdown") throw LostError("the server is stopping");
                if (reason == "replaced") {
                    throw FatalError("replaced: another connection used your token or session");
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
            std::cerr << "joined " << text(message, "lobby") << "; waiting for a match to start\n";
            joined = true;
        } else if (type == "start") {
            start = message;
        } else if (type == "error") {
            report_error(message, !(welcomed && joined));
        } else if (type == "end" && ended.insert(text(message, "match")).second) {
            show_result(message);
        }
        return player(message);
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
        const bool seated = text(start, "match") == text(end, "match");
        for (const Json& result : end.at("results")) {
            const bool ours = seated && result.at("seat") == start.at("seat");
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

}  // namespace turnstone::client
