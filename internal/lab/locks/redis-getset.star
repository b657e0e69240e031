# A stale lock is taken over with a swap, so only one waiter gets the stale deadline back.
def acquire():
    while not redis("SETNX", key, now() + lease):
        deadline = redis("GET", key)
        if deadline and int(deadline) < now():
            if redis("GETSET", key, now() + lease) in (deadline, None):
                return
        wait()

def release(hold):
    redis("DEL", key)
