// The rules that a search needs. `play` returns a new position, so there is nothing to undo.
#pragma once

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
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
};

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
