# The lock is held for as long as its key exists.
def acquire():
    while not redis("SETNX", key, me):
        wait()

def release(hold):
    redis("DEL", key)
