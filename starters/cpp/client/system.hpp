// What differs between Windows and the rest.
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

#include <cerrno>
#include <csignal>

namespace turnstone::client {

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

}  // namespace turnstone::client
