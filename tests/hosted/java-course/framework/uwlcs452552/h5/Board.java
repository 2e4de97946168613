package uwlcs452552.h5;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A position. The cells are by column and then row. */
public final class Board {
    private static final int[] FACING = {5, 4, 7, 6, 1, 0, 3, 2};

    private final Move[][] cells;
    private final Map<Object, AgentPosition> stones;
    private final Object mover;
    private final Order order;

    public Board(Move[][] cells, Map<Object, AgentPosition> stones, Object mover, Order order) {
        this.cells = cells;
        this.stones = stones;
        this.mover = mover;
        this.order = order;
    }

    public int size() {
        return cells.length;
    }

    public Move getPlacedTile(int col, int row) {
        return cells[col][row];
    }

    public Object getActive() {
        return mover;
    }

    public List<Object> getAgentIDs() {
        return new ArrayList<>(stones.keySet());
    }

    public boolean isInGame(Object id) {
        return stones.containsKey(id);
    }

    public AgentPosition getAgentPosition(Object id) {
        return stones.get(id);
    }

    public TilePosition nextPlaySlot() {
        return stones.get(mover).getOppositeTilePosition();
    }

    public Board apply(Move move) {
        Move[][] next = Arrays.stream(cells).map(Move[]::clone).toArray(Move[][]::new);
        next[nextPlaySlot().col()][nextPlaySlot().row()] = move;
        Map<Object, AgentPosition> moved = new HashMap<>(stones);
        moved.replaceAll((id, stone) -> follow(next, stone));
        moved.values().removeIf(stone -> stone == null);
        return new Board(next, moved, order.getNext(mover, moved), order);
    }

    /** Where a stone's path ends, or null if at the border. */
    private static AgentPosition follow(Move[][] cells, AgentPosition stone) {
        int col = stone.getOppositeTilePosition().col();
        int row = stone.getOppositeTilePosition().row();
        if (Math.min(col, row) < 0 || Math.max(col, row) >= cells.length) {
            return null;
        }
        if (cells[col][row] == null) {
            return stone;
        }
        int exit = cells[col][row].getConnectedSlot(FACING[stone.slot()]);
        return follow(cells, new AgentPosition(col, row, exit));
    }
}
