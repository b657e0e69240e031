def acquire():
    while not redis("SET", key, me, "NX", "PX", lease):
        wait()

def guards(hold, fund):
    return [check(fund.path, fund.version)]

def release(hold):
    if redis("GET", key) == me:
        redis("DEL", key)
