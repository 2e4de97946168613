// Messages as lines of JSON, and the ways in which an exchange of them fails.
#pragma once

#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace turnstone::client {

using Json = nlohmann::json;

// Takes a message, and gives the reply, or null if none is due.
using Answer = std::function<Json(const Json&)>;

// Trying again would not help.
struct FatalError : std::runtime_error {
    using runtime_error::runtime_error;
};

// The connection failed, and another may work.
struct LostError : std::runtime_error {
    using runtime_error::runtime_error;
};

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

}  // namespace turnstone::client
