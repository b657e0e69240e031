def acquire():
    while True:
        mine = "%d %s" % (now() + lease, me)
        if redis("SETNX", key, mine):
            return mine
        theirs = redis("GET", key)
        if theirs and int(theirs.split(" ")[0]) < now():
            redis("DEL", key)
        else:
            wait()

def guards(hold, fund):
    return [check(fund.path, fund.version)]

def release(mine):
    redis("EVAL", DELETE_IF_MINE, 1, key, mine)
