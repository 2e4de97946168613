package uwlcs452552.h5;

/** A cell, column first. */
public class TilePosition {
    private final int x;
    private final int y;

    public TilePosition(int col, int row) {
        x = col;
        y = row;
    }

    public int col() {
        return x;
    }

    public int row() {
        return y;
    }
}
