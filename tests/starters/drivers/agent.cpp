// Stands in for the C++ starter's agent file. See conftest.py.

#include <cmath>

#include "rules.hpp"
#include "turnstone.hpp"

using turnstone::Json;

class Probe : public turnstone::Agent {
public:
    explicit Probe(const turnstone::Start& told) : Agent(told) {
        std::cout << "begin " << start.players[start.seat] << ' ' << start.setup.at("size") << ' '
                  << start.init_ms << ' ' << start.turn_ms << ' ' << start.grace_ms << '\n';
    }

    Json choose(const turnstone::Turn& turn) override {
        std::printf("choose %d %d\n", turn.time_ms, turn.overtime_ms);
        if (turn.legal.empty()) throw std::runtime_error("the probe broke");
        const auto& note = turnstone::flag("note");
        if (!note.empty()) turnstone::report(HUGE_VAL, 2, 30, note);
        return turn.legal[0];
    }

    void hear(const Json& event) override {
        std::cout << "hear " << event.value("kind", "") << ' ' << event.at("seat") << '\n';
    }

    void finish(const Json& end) override {
        std::cout << "finish " << end.value("outcome", "") << std::endl;
    }
};

Json tsuro(const Json& query) {
    const auto before = rules::Tsuro::from_view(query.at("view"));
    const auto paths = rules::rotate(query.at("paths").get<rules::Paths>(), query.at("rotation"));
    const auto after = before.play(query.at("seat"), paths);
    const auto show = [&](const rules::Tsuro& position) {
        const auto& cell = position.board[query.at("row").get<int>()][query.at("col").get<int>()];
        Json shown{{"cell", cell ? Json(*cell) : Json()}};
        for (const auto& at : position.stones) {
            shown["stones"].push_back(
                at ? Json{{"row", at->row}, {"col", at->col}, {"port", at->port}} : Json());
        }
        return shown;
    };
    return Json::array({show(before), show(after)});
}

Json ttt(const Json& query) {
    const int row = query.at("row");
    const int col = query.at("col");
    const char mark = query.value("mark", "").at(0);
    const auto before = rules::TicTacToe::from_view(query.at("view"), query.at("k"));
    const auto after = before.play(row, col, mark);
    const auto show = [&](const rules::TicTacToe& position) {
        return Json{{"board", position.board}, {"wins", position.wins(row, col, mark)}};
    };
    return Json::array({show(before), show(after)});
}

int main(int argc, char** argv) {
    if (argc != 2 || std::string(argv[1]) != "rules") {
        turnstone::add_flag("note", "");
        return turnstone::run(argc, argv, "probe", [](const turnstone::Start& start) {
            return std::make_unique<Probe>(start);
        });
    }
    for (std::string line; std::getline(std::cin, line);) {
        const Json query = Json::parse(line);
        std::cout << (query.contains("k") ? ttt(query) : tsuro(query)) << '\n';
    }
}
