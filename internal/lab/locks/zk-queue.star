# ZooKeeper's own recipe: create, list, watch the predecessor, list again.
def acquire():
    node = zk.create(path + "/lock-", ephemeral=True, sequential=True)
    while True:
        queue = [path + "/" + name for name in zk.children(path)]
        if node not in queue:
            give_up()  # our session has ended
        if node == queue[0]:
            return node
        zk.wait(queue[queue.index(node) - 1])

def release(node):
    zk.delete(node)
