import com.google.gson.Gson;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * The rules that a search needs. {@code play} returns a new position, so there is nothing to undo.
 * Positions can be keys of a {@code HashMap}, as in a transposition table.
 *
 * <p>A tile is an {@code int[] paths}, where paths[p] is the port joined to port p. Ports run
 * clockwise from the top left:
 *
 * <pre>
 *       0 1
 *     7     2
 *     6     3
 *       5 4
 * </pre>
 */
public final class Rules {
    // A stone that leaves by port p enters the next cell by FACING[p], DOWN[p] and RIGHT[p] away.
    private static final int[] FACING = {5, 4, 7, 6, 1, 0, 3, 2};
    private static final int[] DOWN = {-1, -1, 0, 0, 1, 1, 0, 0};
    private static final int[] RIGHT = {0, 0, 1, 1, 0, 0, -1, -1};
    private static final int[][] LINES = {{0, 1}, {1, 0}, {1, 1}, {1, -1}};
    private static final Gson GSON = new Gson();

    private Rules() {}

    /** The cell that a stone faces, and the port by which it will enter. */
    public static final class Stone {
        private final int row;
        private final int col;
        private final int port;

        public Stone(int row, int col, int port) {
            this.row = row;
            this.col = col;
            this.port = port;
        }

        public int row() {
            return row;
        }

        public int col() {
            return col;
        }

        public int port() {
            return port;
        }

        @Override
        public boolean equals(Object other) {
            if (!(other instanceof Stone)) {
                return false;
            }
            Stone that = (Stone) other;
            return row == that.row && col == that.col && port == that.port;
        }

        @Override
        public int hashCode() {
            return (31 * row + col) * 31 + port;
        }

        @Override
        public String toString() {
            return "Stone[row=" + row + ", col=" + col + ", port=" + port + "]";
        }
    }

    /** The paths of every tile in a match's setup, by id. */
    public static int[][] deck(JsonObject setup) {
        return tiles(setup.getAsJsonArray("deck"));
    }

    private static int[][] tiles(JsonArray tiles) {
        int[][] paths = new int[tiles.size()][];
        for (int at = 0; at < paths.length; at++) {
            JsonElement tile = tiles.get(at);
            if (!tile.isJsonNull()) {
                paths[at] = numbers(tile.getAsJsonObject(), "paths");
            }
        }
        return paths;
    }

    /** The ids of the tiles that you hold. */
    public static int[] hand(JsonObject view) {
        JsonArray tiles = view.getAsJsonArray("hand");
        int[] ids = new int[tiles.size()];
        Arrays.setAll(ids, at -> tiles.get(at).getAsJsonObject().get("id").getAsInt());
        return ids;
    }

    /** The ids of the tiles that are in the pile or in another seat's hand. */
    public static int[] unseen(JsonObject view) {
        return numbers(view, "unseen");
    }

    private static int[] numbers(JsonObject object, String key) {
        JsonArray array = object.getAsJsonArray(key);
        int[] numbers = new int[array.size()];
        Arrays.setAll(numbers, at -> array.get(at).getAsInt());
        return numbers;
    }

    /** The tile after 0 to 3 clockwise quarter turns. */
    public static int[] rotate(int[] paths, int rotation) {
        int shift = 2 * rotation;
        int[] rotated = new int[8];
        Arrays.setAll(rotated, port -> (paths[(port + 8 - shift) % 8] + shift) % 8);
        return rotated;
    }

    /** Where a stone's path ends: at an empty cell, or null if at the border. */
    public static Stone follow(int[][][] board, Stone stone) {
        int row = stone.row();
        int col = stone.col();
        int port = stone.port();
        while (row >= 0 && row < board.length && col >= 0 && col < board.length) {
            int[] paths = board[row][col];
            if (paths == null) {
                return new Stone(row, col, port);
            }
            int wayOut = paths[port];
            row += DOWN[wayOut];
            col += RIGHT[wayOut];
            port = FACING[wayOut];
        }
        return null;
    }

    /** The tiles, by row and then column, and each seat's stone, which is null once it is out. */
    public static final class Tsuro {
        private final int[][][] board;
        private final List<Stone> stones;

        public Tsuro(int[][][] board, List<Stone> stones) {
            this.board = board;
            this.stones = stones;
        }

        public int[][][] board() {
            return board;
        }

        public List<Stone> stones() {
            return stones;
        }

        public static Tsuro fromView(JsonObject view) {
            JsonArray rows = view.getAsJsonArray("board");
            int[][][] board = new int[rows.size()][][];
            Arrays.setAll(board, row -> tiles(rows.get(row).getAsJsonArray()));
            Stone[] stones = GSON.fromJson(view.get("stones"), Stone[].class);
            return new Tsuro(board, Arrays.asList(stones));
        }

        /** The position after {@code seat} lays a tile, already rotated, in front of its stone. */
        public Tsuro play(int seat, int[] paths) {
            Stone mover = stones.get(seat);
            if (mover == null) {
                throw new IllegalArgumentException("seat " + seat + " is out, and cannot move");
            }
            int[][][] next = new int[board.length][][];
            Arrays.setAll(next, row -> board[row].clone());
            next[mover.row()][mover.col()] = paths;
            List<Stone> moved = new ArrayList<>(stones);
            moved.replaceAll(stone -> stone == null ? null : follow(next, stone));
            return new Tsuro(next, moved);
        }

        /** Whether a seat's stone is still on the board. */
        public boolean isIn(int seat) {
            return stones.get(seat) != null;
        }

        @Override
        public boolean equals(Object other) {
            if (!(other instanceof Tsuro)) {
                return false;
            }
            Tsuro that = (Tsuro) other;
            return stones.equals(that.stones) && Arrays.deepEquals(board, that.board);
        }

        @Override
        public int hashCode() {
            return 31 * Arrays.deepHashCode(board) + stones.hashCode();
        }
    }

    /** A position, with what else all seats know: who moves next, and how many tiles each holds. */
    public static final class TsuroGame {
        private static final int NOBODY = -1;

        private final Tsuro position;
        private final int[] handSizes;
        // The seats that are owed a tile, first served first.
        private final List<Integer> waiting;
        private final List<Integer> winners = new ArrayList<>();
        private int pile;
        private int toMove = NOBODY;

        private TsuroGame(Tsuro position, int[] handSizes, int pile, List<Integer> waiting) {
            this.position = position;
            this.handSizes = handSizes.clone();
            this.pile = pile;
            this.waiting = new ArrayList<>(waiting);
        }

        /** The game on the turn of {@code seat}, whose view this is. */
        public static TsuroGame fromView(JsonObject view, int seat) {
            TsuroGame game = new TsuroGame(Tsuro.fromView(view), numbers(view, "hand_sizes"),
                    view.get("pile").getAsInt(), List.of());
            Arrays.stream(numbers(view, "waiting")).forEach(game.waiting::add);
            game.toMove = seat;
            return game;
        }

        public Tsuro position() {
            return position;
        }

        /** The seat that moves next, or -1 once the game is over. */
        public int toMove() {
            return toMove;
        }

        /** How many tiles a seat holds. */
        public int handSize(int seat) {
            return handSizes[seat];
        }

        /** How many tiles are left to draw. */
        public int pile() {
            return pile;
        }

        public boolean isOver() {
            return toMove == NOBODY;
        }

        /** A seat's share of the win, once the game is over. */
        public double score(int seat) {
            return winners.contains(seat) ? 1.0 / winners.size() : 0;
        }

        /** The game after the seat to move lays a tile, already rotated, and tiles are drawn. */
        public TsuroGame play(int[] paths) {
            if (isOver()) {
                throw new IllegalStateException("the game is over");
            }
            TsuroGame next = new TsuroGame(position.play(toMove, paths), handSizes, pile, waiting);
            next.drawTiles(toMove);
            next.toMove = next.moverAfter(toMove);
            if (next.isOver()) {
                // If the last stones go out on one tile, they tie.
                Tsuro last = next.stonesLeft() == 0 ? position : next.position;
                for (int seat = 0; seat < handSizes.length; seat++) {
                    if (last.isIn(seat)) {
                        next.winners.add(seat);
                    }
                }
            }
            return next;
        }

        private void drawTiles(int mover) {
            handSizes[mover]--;
            waiting.add(mover);
            for (int seat = 0; seat < handSizes.length; seat++) {
                if (!position.isIn(seat)) {
                    pile += handSizes[seat];
                    handSizes[seat] = 0;
                    waiting.removeAll(List.of(seat));
                }
            }
            while (!waiting.isEmpty() && pile > 0 && stonesLeft() > 1) {
                handSizes[waiting.remove(0)]++;
                pile--;
            }
        }

        private int moverAfter(int mover) {
            if (stonesLeft() <= 1) {
                return NOBODY;
            }
            // A seat with no tile passes.
            for (int step = 1; step <= handSizes.length; step++) {
                int seat = (mover + step) % handSizes.length;
                if (handSizes[seat] > 0) {
                    return seat;
                }
            }
            return NOBODY;
        }

        private int stonesLeft() {
            return handSizes.length - Collections.frequency(position.stones(), null);
        }

        @Override
        public boolean equals(Object other) {
            if (!(other instanceof TsuroGame)) {
                return false;
            }
            TsuroGame that = (TsuroGame) other;
            return toMove == that.toMove && pile == that.pile && position.equals(that.position)
                    && Arrays.equals(handSizes, that.handSizes) && waiting.equals(that.waiting)
                    && winners.equals(that.winners);
        }

        @Override
        public int hashCode() {
            return Objects.hash(position, toMove);
        }
    }

    /** The chance that another seat holds a tile. */
    public static double holdChance(JsonObject view, int opponent, int tile) {
        double held = numbers(view, "hand_sizes")[opponent];
        return isUnseen(view, tile) ? held / unseen(view).length : 0;
    }

    /** The chance that a tile is the next to be drawn. */
    public static double drawChance(JsonObject view, int tile) {
        boolean canBeDrawn = view.get("pile").getAsInt() > 0 && isUnseen(view, tile);
        return canBeDrawn ? 1.0 / unseen(view).length : 0;
    }

    private static boolean isUnseen(JsonObject view, int tile) {
        return Arrays.stream(unseen(view)).anyMatch(id -> id == tile);
    }

    /**
     * For {@code unseen} tiles sorted best first, the chance that each is the best in a hand of
     * {@code held}. A tile is the best if the hand lacks every better tile, and holds this one.
     */
    public static double[] bestOfHand(int unseen, int held) {
        double[] chances = new double[unseen];
        double lacksBetter = 1;
        for (int rank = 0; rank <= unseen - held && rank < unseen; rank++) {
            chances[rank] = lacksBetter * held / (unseen - rank);
            lacksBetter -= chances[rank];
        }
        return chances;
    }

    /** The opponent's mark. */
    public static char other(char mark) {
        return mark == 'x' ? 'o' : 'x';
    }

    /** Rows of 'x', 'o' and '.', and how many in a line win. */
    public static final class TicTacToe {
        private final List<String> board;
        private final int k;

        public TicTacToe(List<String> board, int k) {
            this.board = board;
            this.k = k;
        }

        public List<String> board() {
            return board;
        }

        public int k() {
            return k;
        }

        @Override
        public boolean equals(Object other) {
            if (!(other instanceof TicTacToe)) {
                return false;
            }
            TicTacToe that = (TicTacToe) other;
            return k == that.k && board.equals(that.board);
        }

        @Override
        public int hashCode() {
            return 31 * board.hashCode() + k;
        }

        @Override
        public String toString() {
            return "TicTacToe[board=" + board + ", k=" + k + "]";
        }

        public static TicTacToe fromView(JsonObject view, int k) {
            return new TicTacToe(List.of(GSON.fromJson(view.get("board"), String[].class)), k);
        }

        /** The position with {@code mark} in that cell. */
        public TicTacToe play(int row, int col, char mark) {
            List<String> next = new ArrayList<>(board);
            String cells = board.get(row);
            next.set(row, cells.substring(0, col) + mark + cells.substring(col + 1));
            return new TicTacToe(next, k);
        }

        /** Each cell that holds {@code mark}, as {row, col}. Those of '.' are the legal moves. */
        public List<int[]> cells(char mark) {
            List<int[]> cells = new ArrayList<>();
            for (int row = 0; row < board.size(); row++) {
                for (int col = 0; col < board.size(); col++) {
                    if (holds(row, col, mark)) {
                        cells.add(new int[] {row, col});
                    }
                }
            }
            return cells;
        }

        /** The mark that moves next, if the seats take turns. */
        public char toMove() {
            return cells('x').size() == cells('o').size() ? 'x' : 'o';
        }

        /** The mark that has a line, or else '.'. After a move, {@code wins} is quicker. */
        public char winner() {
            for (char mark : new char[] {'x', 'o'}) {
                for (int[] cell : cells(mark)) {
                    if (wins(cell[0], cell[1], mark)) {
                        return mark;
                    }
                }
            }
            return '.';
        }

        /** Whether there is a line, or else a full board, which is a draw. */
        public boolean isOver() {
            return cells('.').isEmpty() || winner() != '.';
        }

        /** Whether {@code mark} in that cell makes a winning line. Ask before or after play. */
        public boolean wins(int row, int col, char mark) {
            return lineLength(row, col, mark) >= k;
        }

        /** The longest unbroken line of {@code mark} through that cell, which counts as one. */
        public int lineLength(int row, int col, char mark) {
            int longest = 0;
            for (int[] step : LINES) {
                int ahead = run(row, col, step[0], step[1], mark);
                int behind = run(row, col, -step[0], -step[1], mark);
                longest = Math.max(longest, behind + 1 + ahead);
            }
            return longest;
        }

        private int run(int row, int col, int down, int right, char mark) {
            int steps = 1;
            while (holds(row + steps * down, col + steps * right, mark)) {
                steps++;
            }
            return steps - 1;
        }

        private boolean holds(int row, int col, char mark) {
            boolean onBoard = row >= 0 && row < board.size() && col >= 0 && col < board.size();
            return onBoard && board.get(row).charAt(col) == mark;
        }
    }
}
