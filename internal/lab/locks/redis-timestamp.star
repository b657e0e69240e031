# The value is a deadline, which the waiters enforce.
def acquire():
    while not redis("SETNX", key, now() + lease):
        deadline = redis("GET", key)
        if deadline and int(deadline) < now():
            redis("DEL", key)  # the holder must be dead
        else:
            wait()

def release(hold):
    redis("DEL", key)
