node = path + "/holder"

def acquire():
    while not zk.create(node, me, ephemeral=True):
        zk.wait(node)

def guards(hold, fund):
    return [check(node)]

def release(hold):
    found = zk.get(node)
    if found and found.data == me:
        zk.delete(node)
