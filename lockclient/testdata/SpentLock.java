import java.io.File;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** Writes a data folder in which /spent has had nearly 2^31 children. */
public class SpentLock {
    public static void main(String[] args) throws Exception {
        DataTree tree = new DataTree();
        tree.createNode("/spent", new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, 0, -1, 1, 0);
        tree.setCversionPzxid("/spent", Integer.MAX_VALUE - 2, 1);
        tree.lastProcessedZxid = 1;
        File folder = new File(args[0]);
        new FileTxnSnapLog(folder, folder).save(tree, new ConcurrentHashMap<>(), true);
    }
}
