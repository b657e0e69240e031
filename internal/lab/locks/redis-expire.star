# The key gets a lease, so that a dead holder's lock goes away.
def acquire():
    while not redis("SETNX", key, me):
        wait()
    redis("EXPIRE", key, lease // 1000)

def release(hold):
    redis("DEL", key)
