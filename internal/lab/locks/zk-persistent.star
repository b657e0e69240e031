# The lock is held for as long as its node exists.
def acquire():
    while not zk.create(path + "/holder", me):
        zk.wait(path + "/holder")

def release(hold):
    zk.delete(path + "/holder")
