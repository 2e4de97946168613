// Says why the program died, and where.
#pragma once

#if __has_include(<execinfo.h>)
#include <execinfo.h>
#define TURNSTONE_BACKTRACE
#endif

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>

namespace turnstone::client {

[[noreturn]] inline void exit_with_trace() {
#ifdef TURNSTONE_BACKTRACE
    void* frames[64];
    backtrace_symbols_fd(frames, backtrace(frames, 64), 2);
#endif
    std::_Exit(1);
}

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
    exit_with_trace();
}

// The program is lost anyway, so it is worth the risk of printing from a signal handler.
inline void show_segfault(int) {
    std::fputs("error: segmentation fault; -fsanitize=address would say where\n", stderr);
    exit_with_trace();
}

inline void show_crashes() {
    std::set_terminate(show_crash);
    std::signal(SIGSEGV, show_segfault);
}

}  // namespace turnstone::client
