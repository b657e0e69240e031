import java.util.Scanner;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryForever;

/** Takes and frees a lock with Curator, as told on standard input. */
public class CuratorLock {
    public static void main(String[] args) throws Exception {
        try (CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], new RetryForever(100))) {
            client.start();
            InterProcessMutex lock = new InterProcessMutex(client, args[1]);
            for (Scanner orders = new Scanner(System.in); orders.hasNextLine(); ) {
                String order = orders.nextLine();
                if (order.equals("unlock")) {
                    lock.release();
                    System.out.println(true);
                } else {
                    System.out.println(lock.acquire(order.equals("lock") ? 600 : 0, TimeUnit.SECONDS));
                }
            }
        }
    }
}
