node = path + "/holder"

def acquire():
    while not zk.create(node, host, ephemeral=True):
        found = zk.get(node)
        if found and found.data == host:
            return  # it is our own
        zk.wait(node)

def guards(hold, fund):
    return [check(fund.path, fund.version)]

def release(hold):
    zk.delete(node)
