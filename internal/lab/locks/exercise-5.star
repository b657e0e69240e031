def acquire():
    node = zk.create(path + "/lock-", ephemeral=True, sequential=True)
    ahead = [name for name in zk.children(path) if path + "/" + name < node]
    if ahead:
        zk.wait(path + "/" + ahead[-1])
    return node

def guards(node, fund):
    return [check(node)]

def release(node):
    zk.delete(node)
