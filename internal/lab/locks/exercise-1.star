def acquire():
    while redis("GET", key):
        wait()
    redis("SET", key, me, "PX", lease)

def guards(hold, fund):
    return [check(fund.path, fund.version)]

def release(hold):
    redis("EVAL", DELETE_IF_MINE, 1, key, me)
