package uwlcs452552.h5;

/** Four paths between eight slots. Tiles compare by identity. */
public final class Tile {
    private final int id;
    private final int[] paths;

    public Tile(int id, int[] paths) {
        this.id = id;
        this.paths = paths.clone();
    }

    public int getId() {
        return id;
    }

    public int getDest(int slot) {
        return paths[slot];
    }
}
