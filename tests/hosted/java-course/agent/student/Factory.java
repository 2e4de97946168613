package student;

import uwlcs452552.h5.Agent;
import uwlcs452552.h5.AgentFactory;
import uwlcs452552.h5.Tile;

/** Prints, and leaves a thread running, as students' factories do. */
public final class Factory implements AgentFactory {
    static {
        System.out.println("the factory is loaded");
        new Thread(() -> {
            while (true) {
                java.util.concurrent.locks.LockSupport.park();
            }
        }).start();
    }

    @Override
    public Agent getAgent(int boardSize, Tile[] deck, int maxInitSeconds, int maxDrawSeconds,
            int maxTurnSeconds, Object id) {
        return new CarefulAgent(id);
    }
}
