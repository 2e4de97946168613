// Plays over standard input and output, as a program that `turnstone` has started.
#pragma once

#include <cstdio>
#include <iostream>
#include <string>

#include "flags.hpp"
#include "messages.hpp"
#include "system.hpp"

namespace turnstone::client {

inline void play_on_stdio(const Json& flags, const Answer& answer) {
    if (flags.contains("lobby") || flags.contains("matches") || !practice_table(flags).is_null() ||
        isatty(0)) {
        throw UsageError(
            "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. "
            "Without --server, it exchanges JSON on standard input and output. See --help.");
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
        const Json reply = answer(message);
        std::fflush(stdout);
        if (reply.is_null()) continue;
        std::fputs(encode(reply).c_str(), replies);
        std::fflush(replies);
    }
}

}  // namespace turnstone::client
