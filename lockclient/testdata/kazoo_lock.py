"""Takes and frees a lock with Kazoo, as told on standard input."""
import sys

from kazoo.client import KazooClient

client = KazooClient(sys.argv[1], timeout=60)
client.start(timeout=60)
lock = client.Lock(sys.argv[2], "kazoo", extra_lock_patterns=["-lock-"])
for line in sys.stdin:
    if line.strip() == "unlock":
        print(str(lock.release()).lower(), flush=True)
    else:
        print(str(lock.acquire(blocking=line.strip() == "lock")).lower(), flush=True)
client.stop()
