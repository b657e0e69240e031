def acquire():
    while not redis("SET", key, me, "NX", "PX", lease):
        wait()
    return redis("INCR", key + ":number")

def guards(token, fund):
    return [fence(token)]

def release(hold):
    redis("EVAL", DELETE_IF_MINE, 1, key, me)
