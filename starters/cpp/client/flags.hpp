// The command line.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "messages.hpp"

namespace turnstone::client {

using Words = std::set<std::string>;
inline const Words TEXT_FLAGS{"server", "ca", "lobby", "name", "token", "game", "bots"};
inline const Words NUMBER_FLAGS{"matches", "retry",   "size",     "k",            "seats", "seat",
                                "init-ms", "turn-ms", "clock-ms", "increment-ms", "seed"};
inline const Words TABLE_FLAGS{"game",    "size",    "k",        "seats",        "bots",
                               "init-ms", "turn-ms", "clock-ms", "increment-ms", "seed"};

constexpr const char* HELP =
    R"(A Turnstone agent. With no --server, it plays over standard input and output.

  --server ADDR    the web address with http://, or HOST[:PORT]
  --lobby NAME     the lobby to join (default: tsuro)
  --name NAME      the name that other players see
  --token TOKEN    your token (default: TURNSTONE_TOKEN)
  --matches N      stop after this many matches (default: keep playing)
  --retry SECONDS  how long to keep trying to reconnect (default: 120)
  --help           print this

Practice matches (these flags start private matches with your own settings):
  --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro; with --k, ttt)
  --size N         the width and height of the board
  --k N            in tic-tac-toe, how many marks in a row win
  --seats N        the number of players (default: 2, or the bots plus one)
  --bots NAMES     opponents, such as safe,minimax
  --seat N         the seat that you want, counting from 0
  --init-ms MS     the time to get ready, in milliseconds
  --turn-ms MS     the time for each move, in milliseconds
  --clock-ms MS    each player's time for the whole game
  --increment-ms MS  the time added to --clock-ms after each move
  --seed N         the same seed gives the same deals and seats
)";

// The agent's own flags: their defaults, and once the command line has been read, their values.
inline std::map<std::string, std::string> own_flags;

inline std::string help() {
    std::string page = HELP;
    if (!own_flags.empty()) page += "\nThis agent's own flags:\n";
    for (const auto& [name, usual] : own_flags) {
        page += "  --" + name + " (default: " + usual + ")\n";
    }
    return page;
}

// The command line is wrong.
struct UsageError : std::runtime_error {
    using runtime_error::runtime_error;
};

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
        const std::string key = word.rfind("--", 0) == 0 ? word.substr(2, equals - 2) : "";
        const bool is_own = !TEXT_FLAGS.count(key) && !NUMBER_FLAGS.count(key);
        if (is_own && !own_flags.count(key)) {
            throw UsageError("unknown flag " + word + "; see --help");
        }
        const bool attached = equals != std::string::npos;
        if (!attached && ++at == words.size()) throw UsageError(word + " needs a value");
        const std::string value = attached ? word.substr(equals + 1) : words[at];
        if (is_own) {
            own_flags[key] = value;
        } else if (key == "bots") {
            flags[key] = split_at_commas(value);
        } else if (TEXT_FLAGS.count(key)) {
            flags[key] = value;
        } else if (const auto number = whole_number(value)) {
            flags[key] = *number;
        } else {
            throw UsageError("--" + key + " needs a whole number, not " + value);
        }
    }
    if (flags.value("matches", Json()) == 0) throw UsageError("--matches must be at least 1");
    return flags;
}

// Null if no flag asks for one.
inline Json practice_table(const Json& flags) {
    Json table;
    for (const auto& name : TABLE_FLAGS) {
        std::string key = name;
        std::replace(key.begin(), key.end(), '-', '_');
        if (flags.contains(name)) table[key] = flags.at(name);
    }
    const char* game = flags.contains("k") ? "ttt" : "tsuro";
    if (!table.is_null() || flags.contains("seat")) table.emplace("game", game);
    return table;
}

}  // namespace turnstone::client
