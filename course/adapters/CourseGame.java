import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import uwlcs452552.h5.AgentPosition;
import uwlcs452552.h5.Board;
import uwlcs452552.h5.ForfeitEvent;
import uwlcs452552.h5.GameEvent;
import uwlcs452552.h5.History;
import uwlcs452552.h5.Move;
import uwlcs452552.h5.Order;
import uwlcs452552.h5.Tile;
import uwlcs452552.h5.TileEvent;

/**
 * One match in the types of the course's framework. Tiles and ids compare by identity there, so
 * each is made once. Boards share the grid and the stones, so those are replaced and never changed.
 */
final class CourseGame implements History {
    // A stone about to enter by port p is leaving the cell DOWN[p] and RIGHT[p] away by FACING[p].
    private static final int[] FACING = {5, 4, 7, 6, 1, 0, 3, 2};
    private static final int[] DOWN = {-1, -1, 0, 0, 1, 1, 0, 0};
    private static final int[] RIGHT = {0, 0, 1, 1, 0, 0, -1, -1};

    private final Tile[] deck;
    private final Object[] ids;
    private final Order order;
    private final List<GameEvent> events = Collections.synchronizedList(new ArrayList<>());
    /** By column and then row, as the framework has it. */
    private Move[][] grid;
    private Map<Object, AgentPosition> stones;
    private Board board;

    CourseGame(JsonObject setup) {
        int[][] paths = Rules.deck(setup);
        deck = new Tile[paths.length];
        Arrays.setAll(deck, id -> new Tile(id, paths[id]));
        JsonArray starts = setup.getAsJsonArray("starts");
        ids = new Object[starts.size()];
        Arrays.setAll(ids, seat -> "Player " + (seat + 1));
        order = new Order(ids);
        int size = setup.get("size").getAsInt();
        grid = new Move[size][size];
        stones = positions(starts);
        board = new Board(grid, stones, ids[0], order);
    }

    int size() {
        return grid.length;
    }

    Tile[] deck() {
        return deck.clone();
    }

    Tile tile(int id) {
        return deck[id];
    }

    Object id(int seat) {
        return ids[seat];
    }

    /** The board with this seat to play. Order cannot tell that: it skips no seat without tiles. */
    Board boardFor(int seat) {
        if (board.getActive() != ids[seat]) {
            board = new Board(grid, stones, ids[seat], order);
        }
        return board;
    }

    void recordMove(JsonObject event) {
        int seat = event.get("seat").getAsInt();
        int row = event.get("row").getAsInt();
        int col = event.get("col").getAsInt();
        JsonObject played = event.getAsJsonObject("move");
        Tile tile = deck[played.get("tile").getAsInt()];
        Move move = new Move(row, col, tile, played.get("rotation").getAsInt());
        Board before = boardFor(seat);
        grid = grid.clone();
        grid[col] = grid[col].clone();
        grid[col][row] = move;
        Set<Object> eliminated = endTurn(seat, positions(event.getAsJsonArray("stones")));
        events.add(new TileEvent(ids[seat], move, before, board, eliminated));
    }

    /** A seat that is out while its stone is still on the board has forfeited. */
    void recordOut(int seat) {
        if (!stones.containsKey(ids[seat])) {
            return;
        }
        Board before = boardFor(seat);
        Map<Object, AgentPosition> others = new HashMap<>(stones);
        others.remove(ids[seat]);
        Set<Object> eliminated = endTurn(seat, others);
        events.add(new ForfeitEvent(ids[seat], before, board, eliminated));
    }

    /** Makes the next board, and returns the ids of those who are no longer on it. */
    private Set<Object> endTurn(int seat, Map<Object, AgentPosition> remaining) {
        Set<Object> eliminated = new HashSet<>(stones.keySet());
        eliminated.removeAll(remaining.keySet());
        stones = remaining;
        board = new Board(grid, stones, order.getNext(ids[seat], stones), order);
        return Collections.unmodifiableSet(eliminated);
    }

    /** Turnstone gives the cell that a stone will enter, and the framework the one it leaves. */
    private Map<Object, AgentPosition> positions(JsonArray seats) {
        Map<Object, AgentPosition> positions = new HashMap<>();
        for (int seat = 0; seat < ids.length; seat++) {
            if (seats.get(seat).isJsonObject()) {
                JsonObject stone = seats.get(seat).getAsJsonObject();
                int port = stone.get("port").getAsInt();
                int col = stone.get("col").getAsInt() + RIGHT[port];
                int row = stone.get("row").getAsInt() + DOWN[port];
                positions.put(ids[seat], new AgentPosition(col, row, FACING[port]));
            }
        }
        return positions;
    }

    @Override
    public int moves() {
        return events.size();
    }

    @Override
    public Object player(int turn) {
        return getEvent(turn).getAgentId();
    }

    @Override
    public GameEvent getEvent(int turn) {
        // Agents catch this exception to find the end of the history.
        if (turn < 0 || turn >= events.size()) {
            throw new IllegalArgumentException("no event " + turn + " among " + events.size());
        }
        return events.get(turn);
    }
}
