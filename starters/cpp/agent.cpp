// Your agent. Run `sh run.sh --help`, then make `score` cleverer.

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "rules.hpp"
#include "turnstone.hpp"

using turnstone::Json;

// The move with the highest score, picked at random from among equals.
template <typename Score>
Json best(const std::vector<Json>& moves, Score score) {
    static std::mt19937 random{std::random_device{}()};
    std::vector<double> scores(moves.size());
    std::transform(moves.begin(), moves.end(), scores.begin(), score);
    const double highest = *std::max_element(scores.begin(), scores.end());
    std::vector<std::size_t> equals;
    for (std::size_t at = 0; at < moves.size(); ++at) {
        if (scores[at] == highest) equals.push_back(at);
    }
    return moves[equals[random() % equals.size()]];
}

// Looks one move ahead.
class TsuroAgent : public turnstone::Agent {
public:
    using Agent::Agent;

    Json choose(const turnstone::Turn& turn) override {
        const auto position = rules::Tsuro::from_view(turn.view);
        return best(turn.legal, [&](const Json& move) { return score(position, move); });
    }

private:
    const std::vector<rules::Paths> deck = rules::deck(start.setup);

    // Staying in matters most, and then putting others out.
    double score(const rules::Tsuro& position, const Json& move) const {
        const int tile = move.at("tile");
        const int rotation = move.at("rotation");
        const auto after = position.play(start.seat, rules::rotate(deck[tile], rotation));
        const auto is_in = [](const auto& stone) { return stone.has_value(); };
        const double stones_left = std::count_if(after.stones.begin(), after.stones.end(), is_in);
        return after.stones[start.seat] ? -stones_left : -100 - stones_left;
    }
};

// Wins if it can, blocks if it must, and else grows its longest line near the centre.
class TicTacToeAgent : public turnstone::Agent {
public:
    using Agent::Agent;

    Json choose(const turnstone::Turn& turn) override {
        const auto position = rules::TicTacToe::from_view(turn.view, start.setup.at("k"));
        const char mark = turn.view.at("mark") == "x" ? 'x' : 'o';
        return best(turn.legal, [&](const Json& move) { return score(position, move, mark); });
    }

private:
    static double score(const rules::TicTacToe& position, const Json& move, char mark) {
        const int row = move.at("row");
        const int col = move.at("col");
        if (position.wins(row, col, mark)) return 2000;
        if (position.wins(row, col, rules::other(mark))) return 1000;
        const double size = position.board.size();
        const double centre = (size - 1) / 2;
        const double off_centre = std::max(std::abs(row - centre), std::abs(col - centre)) / size;
        return position.line_length(row, col, mark) - off_centre;
    }
};

// Called at the start of each match.
std::unique_ptr<turnstone::Agent> new_agent(const turnstone::Start& start) {
    if (start.game == "tsuro") return std::make_unique<TsuroAgent>(start);
    return std::make_unique<TicTacToeAgent>(start);
}

int main(int argc, char** argv) {
    return turnstone::run(argc, argv, "cpp-starter", new_agent);
}
