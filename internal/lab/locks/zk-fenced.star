# The queue, and the write applies only if our node is still there.
def acquire():
    node = zk.create(path + "/lock-", ephemeral=True, sequential=True)
    while True:
        queue = [path + "/" + name for name in zk.children(path)]
        if node not in queue:
            give_up()  # our session has ended
        if node == queue[0]:
            return node
        zk.wait(queue[queue.index(node) - 1])

def guards(node, fund):
    return [check(node)]

def release(node):
    zk.delete(node)
