package uwlcs452552.h5;

/** A tile and its clockwise quarter turns. The board decides where it goes. */
public final class Move {
    private final Tile tile;
    private final int turns;

    public Move(int row, int col, Tile tile, int turns) {
        this.tile = tile;
        this.turns = turns;
    }

    public Tile getTile() {
        return tile;
    }

    public int getRotation() {
        return turns;
    }

    public int getConnectedSlot(int slot) {
        return (tile.getDest((slot - 2 * turns) & 7) + 2 * turns) & 7;
    }
}
