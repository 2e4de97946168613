package uwlcs452552.h5;

/** The cell that a stone is leaving, which at first is off the board, and its way out. */
public final class AgentPosition extends TilePosition {
    private static final int[][] STEP_BY_SIDE = {{0, -1}, {1, 0}, {0, 1}, {-1, 0}};

    private final int exit;

    public AgentPosition(int col, int row, int slot) {
        super(col, row);
        exit = slot;
    }

    public int slot() {
        return exit;
    }

    public TilePosition getOppositeTilePosition() {
        int[] step = STEP_BY_SIDE[exit / 2];
        return new TilePosition(col() + step[0], row() + step[1]);
    }
}
