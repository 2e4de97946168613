// Stands in for the C++ starter's agent file. See conftest.py.

#include <cmath>
#include <map>
#include <set>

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
        if (turnstone::flag("act") == "nothing") return {};
        if (turnstone::flag("act") == "clock") {
            const Json times{start.clock_ms,     start.increment_ms,
                             turn.limit_ms,      turn.time_left_ms(),
                             std::min(turn.clock_left_ms(), 1e9),
                             turn.should_stop(), turn.should_stop(0)};
            std::cout << "clock " << times << '\n';
        }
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

Json whole_game(const Json& query) {
    auto now = rules::TsuroGame::from_view(query.at("view"), query.at("seat"));
    Json steps = Json::array();
    std::set<std::string> seen{now.key()};
    for (const auto& paths : query.at("tiles").get<std::vector<rules::Paths>>()) {
        seen.insert(now.play(paths).key());
        now = now.play(paths);
        seen.insert(now.key());
        std::vector<int> step{now.to_move, now.pile};
        step.insert(step.end(), now.hand_sizes.begin(), now.hand_sizes.end());
        steps.push_back(step);
    }
    std::vector<double> scores;
    while (scores.size() < now.hand_sizes.size()) scores.push_back(now.score(scores.size()));
    return {{"steps", steps}, {"scores", scores}, {"keys", seen.size()}};
}

Json odds(const Json& query) {
    const auto& view = query.at("view");
    const int tile = query.at("tile");
    auto all = rules::best_of_hand(rules::unseen(view).size(), rules::hand(view).size());
    all.insert(all.begin(), {rules::hold_chance(view, 1, tile), rules::draw_chance(view, tile)});
    return all;
}

Json ttt_outcome(const Json& query) {
    const auto now = rules::TicTacToe::from_view(query.at("view"), query.at("k"));
    const std::string to_move{now.to_move()}, winner{now.winner()};
    return Json::array({to_move, winner, now.is_over(), now.cells('.')});
}

int main(int argc, char** argv) {
    if (argc != 2 || std::string(argv[1]) != "rules") {
        turnstone::add_flag("note", "");
        turnstone::add_flag("act", "move");
        return turnstone::run(argc, argv, "probe", [](const turnstone::Start& start) {
            return std::make_unique<Probe>(start);
        });
    }
    const std::map<std::string, Json (*)(const Json&)> answers{
        {"tsuro", tsuro}, {"game", whole_game},     {"odds", odds},
        {"ttt", ttt},     {"outcome", ttt_outcome}};
    for (std::string line; std::getline(std::cin, line);) {
        const Json query = Json::parse(line);
        std::cout << answers.at(query.at("ask").get<std::string>())(query) << '\n';
    }
}
