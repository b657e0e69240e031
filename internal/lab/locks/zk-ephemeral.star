# The node goes when its holder's session does. Every waiter watches it.
def acquire():
    while not zk.create(path + "/holder", me, ephemeral=True):
        zk.wait(path + "/holder")

def release(hold):
    zk.delete(path + "/holder")
