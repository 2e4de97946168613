package uwlcs452552.h5;

/** Plays one game. */
public interface Agent {
    Move play(Board board, History history);

    void receiveTile(Tile tile);
}
