// The rules that a search needs. `play` returns a new position, so there is nothing to undo.
// Equal positions have the same `key()`, for a transposition table.
#pragma once

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace rules {

// A tile: paths[p] is the port joined to port p. Ports run clockwise from the top left:
//
//       0 1
//     7     2
//     6     3
//       5 4
using Paths = std::array<int, 8>;

// The tiles, by row and then column.
using Board = std::vector<std::vector<std::optional<Paths>>>;

// The cell that a stone faces, and the port by which it will enter.
struct Stone {
    int row = 0;
    int col = 0;
    int port = 0;
};

// A stone that leaves by port p enters the next cell by FACING[p], DOWN[p] and RIGHT[p] away.
constexpr std::array<int, 8> FACING{5, 4, 7, 6, 1, 0, 3, 2};
constexpr std::array<int, 8> DOWN{-1, -1, 0, 0, 1, 1, 0, 0};
constexpr std::array<int, 8> RIGHT{0, 0, 1, 1, 0, 0, -1, -1};

// The paths of every tile in a match's setup, by id.
inline std::vector<Paths> deck(const nlohmann::json& setup) {
    std::vector<Paths> tiles;
    for (const auto& tile : setup.at("deck")) tiles.push_back(tile.at("paths").get<Paths>());
    return tiles;
}

// The ids of the tiles that you hold.
inline std::vector<int> hand(const nlohmann::json& view) {
    std::vector<int> ids;
    for (const auto& tile : view.at("hand")) ids.push_back(tile.at("id").get<int>());
    return ids;
}

// The ids of the tiles that are in the pile or in another seat's hand.
inline std::vector<int> unseen(const nlohmann::json& view) {
    return view.at("unseen").get<std::vector<int>>();
}

// The tile after 0 to 3 clockwise quarter turns.
inline Paths rotate(const Paths& paths, int rotation) {
    const int shift = 2 * rotation;
    Paths rotated{};
    for (int port = 0; port < 8; ++port) {
        rotated[port] = (paths[(port + 8 - shift) % 8] + shift) % 8;
    }
    return rotated;
}

// Where a stone's path ends: at an empty cell, or nothing if at the border.
inline std::optional<Stone> follow(const Board& board, Stone stone) {
    const int size = static_cast<int>(board.size());
    while (stone.row >= 0 && stone.row < size && stone.col >= 0 && stone.col < size) {
        const auto& paths = board[stone.row][stone.col];
        if (!paths) return stone;
        const int way_out = (*paths)[stone.port];
        stone = {stone.row + DOWN[way_out], stone.col + RIGHT[way_out], FACING[way_out]};
    }
    return std::nullopt;
}

struct Tsuro {
    Board board;
    // Each seat's stone, which is empty once it is out.
    std::vector<std::optional<Stone>> stones;

    static Tsuro from_view(const nlohmann::json& view) {
        Tsuro position;
        for (const auto& cells : view.at("board")) {
            auto& row = position.board.emplace_back();
            for (const auto& cell : cells) {
                row.emplace_back();
                if (!cell.is_null()) row.back() = cell.at("paths").get<Paths>();
            }
        }
        for (const auto& stone : view.at("stones")) {
            position.stones.emplace_back();
            if (stone.is_null()) continue;
            position.stones.back() = Stone{stone.at("row"), stone.at("col"), stone.at("port")};
        }
        return position;
    }

    // The position after `seat` lays a tile, already rotated, in front of its stone.
    [[nodiscard]] Tsuro play(int seat, const Paths& paths) const {
        const Stone mover = stones.at(seat).value();
        Tsuro next = *this;
        next.board[mover.row][mover.col] = paths;
        for (auto& stone : next.stones) {
            if (stone) stone = follow(next.board, *stone);
        }
        return next;
    }

    // The seats whose stones are still on the board.
    std::vector<int> seats_in() const {
        std::vector<int> seats;
        for (std::size_t seat = 0; seat < stones.size(); ++seat) {
            if (stones[seat]) seats.push_back(static_cast<int>(seat));
        }
        return seats;
    }

    std::string key() const {
        std::string bytes;
        for (const auto& row : board) {
            for (const auto& paths : row) {
                if (paths) bytes.append(paths->begin(), paths->end());
                bytes += ';';
            }
        }
        for (const auto& stone : stones) {
            if (stone) bytes += {char(stone->row), char(stone->col), char(stone->port)};
            bytes += ';';
        }
        return bytes;
    }
};

// A position, with what else all seats know: who moves next, and how many tiles each holds.
struct TsuroGame {
    Tsuro position;
    // -1 once the game is over.
    int to_move = -1;
    std::vector<int> hand_sizes;
    int pile = 0;
    // The seats that are owed a tile, first served first.
    std::vector<int> waiting;
    // Empty until the game is over.
    std::vector<int> winners;

    // The game on the turn of `seat`, whose view this is.
    static TsuroGame from_view(const nlohmann::json& view, int seat) {
        return {Tsuro::from_view(view), seat, view.at("hand_sizes").get<std::vector<int>>(),
                view.at("pile").get<int>(), view.at("waiting").get<std::vector<int>>(), {}};
    }

    // The game after the seat to move lays a tile, already rotated, and tiles are drawn.
    [[nodiscard]] TsuroGame play(const Paths& paths) const {
        if (is_over()) throw std::logic_error("the game is over");
        TsuroGame next{position.play(to_move, paths), -1, hand_sizes, pile, waiting, {}};
        next.draw_tiles(to_move);
        const auto still_in = next.position.seats_in();
        if (still_in.size() > 1) next.to_move = next.mover_after(to_move);
        // If the last stones go out on one tile, they tie.
        if (next.is_over()) next.winners = still_in.empty() ? position.seats_in() : still_in;
        return next;
    }

    bool is_over() const { return to_move < 0; }

    // A seat's share of the win, once the game is over.
    double score(int seat) const {
        return std::count(winners.begin(), winners.end(), seat) ? 1.0 / winners.size() : 0;
    }

    std::string key() const {
        std::string bytes = position.key() + char(to_move);
        for (const auto* numbers : {&hand_sizes, &waiting, &winners}) {
            bytes.append(numbers->begin(), numbers->end()).push_back(';');
        }
        return bytes;
    }

private:
    void draw_tiles(int mover) {
        --hand_sizes[mover];
        waiting.push_back(mover);
        for (int seat = 0; seat < static_cast<int>(hand_sizes.size()); ++seat) {
            if (position.stones[seat]) continue;
            pile += hand_sizes[seat];
            hand_sizes[seat] = 0;
            waiting.erase(std::remove(waiting.begin(), waiting.end(), seat), waiting.end());
        }
        while (!waiting.empty() && pile > 0 && position.seats_in().size() > 1) {
            ++hand_sizes[waiting.front()];
            waiting.erase(waiting.begin());
            --pile;
        }
    }

    // A seat with no tile passes.
    int mover_after(int mover) const {
        const int seats = static_cast<int>(hand_sizes.size());
        for (int step = 1; step <= seats; ++step) {
            const int seat = (mover + step) % seats;
            if (hand_sizes[seat] > 0) return seat;
        }
        return -1;
    }
};

// The chance that another seat holds a tile.
inline double hold_chance(const nlohmann::json& view, int opponent, int tile) {
    const auto ids = unseen(view);
    const double held = view.at("hand_sizes").at(opponent);
    return std::count(ids.begin(), ids.end(), tile) ? held / ids.size() : 0;
}

// The chance that a tile is the next to be drawn.
inline double draw_chance(const nlohmann::json& view, int tile) {
    const auto ids = unseen(view);
    const bool can_be_drawn = view.at("pile") != 0 && std::count(ids.begin(), ids.end(), tile);
    return can_be_drawn ? 1.0 / ids.size() : 0;
}

// For `count` unseen tiles sorted best first, the chance that each is the best in a hand of `held`.
// A tile is the best if the hand lacks every better tile, and holds this one.
inline std::vector<double> best_of_hand(int count, int held) {
    std::vector<double> chances(count);
    double lacks_better = 1;
    for (int rank = 0; rank <= count - held && rank < count; ++rank) {
        chances[rank] = lacks_better * held / (count - rank);
        lacks_better -= chances[rank];
    }
    return chances;
}

// The opponent's mark.
inline char other(char mark) { return mark == 'x' ? 'o' : 'x'; }

struct TicTacToe {
    // Rows of 'x', 'o' and '.'.
    std::vector<std::string> board;
    // How many in a line win.
    int k = 0;

    static TicTacToe from_view(const nlohmann::json& view, int k) {
        return {view.at("board").get<std::vector<std::string>>(), k};
    }

    // The position with `mark` in that cell.
    [[nodiscard]] TicTacToe play(int row, int col, char mark) const {
        TicTacToe next = *this;
        next.board.at(row).at(col) = mark;
        return next;
    }

    // The row and column of each cell that holds `mark`. Those of '.' are the legal moves.
    std::vector<std::pair<int, int>> cells(char mark) const {
        std::vector<std::pair<int, int>> found;
        const int size = static_cast<int>(board.size());
        for (int row = 0; row < size; ++row) {
            for (int col = 0; col < size; ++col) {
                if (board[row][col] == mark) found.emplace_back(row, col);
            }
        }
        return found;
    }

    // The mark that moves next, if the seats take turns.
    char to_move() const { return cells('x').size() == cells('o').size() ? 'x' : 'o'; }

    // The mark that has a line, or else '.'. After a move, `wins` is quicker.
    char winner() const {
        for (const char mark : {'x', 'o'}) {
            for (const auto& [row, col] : cells(mark)) {
                if (wins(row, col, mark)) return mark;
            }
        }
        return '.';
    }

    // Whether there is a line, or else a full board, which is a draw.
    bool is_over() const { return cells('.').empty() || winner() != '.'; }

    std::string key() const {
        std::string marks;
        for (const auto& row : board) marks += row;
        return marks;
    }

    // Whether `mark` in that cell makes a winning line. Ask before or after `play`.
    bool wins(int row, int col, char mark) const { return line_length(row, col, mark) >= k; }

    // The longest unbroken line of `mark` through that cell, which counts as one of them.
    int line_length(int row, int col, char mark) const {
        const auto run = [&](int down, int right) {
            int steps = 1;
            while (holds(row + steps * down, col + steps * right, mark)) ++steps;
            return steps - 1;
        };
        const auto line = [&](int down, int right) {
            return run(-down, -right) + 1 + run(down, right);
        };
        return std::max({line(0, 1), line(1, 0), line(1, 1), line(1, -1)});
    }

    bool holds(int row, int col, char mark) const {
        const int size = static_cast<int>(board.size());
        return row >= 0 && row < size && col >= 0 && col < size && board[row][col] == mark;
    }
};

}  // namespace rules
