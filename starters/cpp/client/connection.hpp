// One connection to a server: its address, and the ping that finds it dead.
#pragma once

#include <cstddef>
#include <string>
#include <system_error>

#include "flags.hpp"
#include "messages.hpp"
#include "system.hpp"

namespace turnstone::client {

constexpr const char* DEFAULT_PORT = "7878";
constexpr std::size_t LONGEST_LINE = 1 << 20;
// After this many quiet seconds we send a ping, and after as many again the connection is dead.
constexpr int PATIENCE = 5;

struct Address {
    std::string host;
    std::string port;
    // The host and any port as they were written, if this is a web address.
    std::string site;

    bool is_loopback() const { return host == "localhost" || host == "127.0.0.1" || host == "::1"; }
};

inline Address split_address(const std::string& server) {
    const auto starts_with = [&](const char* scheme) { return server.rfind(scheme, 0) == 0; };
    if (starts_with("tls://") || starts_with("https://") || starts_with("ws://") ||
        starts_with("wss://")) {
        throw UsageError(
            "this starter has no TLS and no WebSocket, but `turnstone connect` can connect it: "
            "turnstone connect \"./agent\" --server " + server);
    }
    const bool is_web = starts_with("http://");
    const std::string rest = is_web ? server.substr(7, server.find('/', 7) - 7)
                                    : server.substr(starts_with("tcp://") ? 6 : 0);
    const char* usual_port = is_web ? "80" : DEFAULT_PORT;
    // The colons of an IPv6 address are inside brackets.
    const bool bracketed = rest.rfind('[', 0) == 0;
    const auto colon = rest.find(':', bracketed ? rest.find(']') : 0);
    std::string host = rest.substr(0, colon);
    if (bracketed) host = host.back() == ']' ? host.substr(1, host.size() - 2) : "";
    const std::string port = colon == std::string::npos ? usual_port : rest.substr(colon + 1);
    const auto number = whole_number(port);
    if (host.empty() || !number || *number > 65535) {
        throw UsageError(
            "--server is a web address, HOST, HOST:PORT or [IPV6]:PORT, not " + server);
    }
    return {host, port, is_web ? rest : ""};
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

    // On the web port, one request turns the connection into that of an agent.
    void upgrade(const Address& address) {
        if (address.site.empty()) return;
        write("GET /agent HTTP/1.1\r\nHost: " + address.site +
              "\r\nConnection: upgrade\r\nUpgrade: turnstone\r\n\r\n");
        std::string line = read_line();
        if (line.find(" 101") == std::string::npos) {
            const std::string status = line.substr(0, line.find('\r')).substr(0, 80);
            throw LostError("it answered \"" + status + "\"; check the address");
        }
        while (line.size() > 1) line = read_line();
    }

    void send(const Json& message) const { write(encode(message)); }

    Json receive() { return decode(read_line()); }

private:
    enum class Until { readable, connected };
    Handle handle = NO_SOCKET;
    std::string unread;

    void write(std::string unsent) const {
        while (!unsent.empty()) {
            const auto sent = ::send(handle, unsent.data(), static_cast<int>(unsent.size()), 0);
            // `receive` will report the failure, after any last words that explain it.
            if (sent <= 0) return;
            unsent.erase(0, sent);
        }
    }

    std::string read_line() {
        while (unread.find('\n') == std::string::npos) {
            if (unread.size() > LONGEST_LINE) {
                throw FatalError("this is not a Turnstone message: a line of over 1 MiB");
            }
            read_more();
        }
        const std::string line = unread.substr(0, unread.find('\n'));
        unread.erase(0, line.size() + 1);
        return line;
    }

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

}  // namespace turnstone::client
