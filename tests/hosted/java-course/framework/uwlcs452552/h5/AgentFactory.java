package uwlcs452552.h5;

/** Makes an agent for each game. */
public interface AgentFactory {
    Agent getAgent(int boardSize, Tile[] deck, int maxInitSeconds, int maxDrawSeconds,
            int maxTurnSeconds, Object id);
}
