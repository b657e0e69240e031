# A lease, and a fencing token that the fund's store sees before we read.
def acquire():
    while not redis("SET", key, me, "NX", "PX", lease):
        wait()
    token = redis("INCR", key + ":number")
    return fence(token)

def guards(still_the_highest, fund):
    return [still_the_highest]

def release(hold):
    redis("EVAL", DELETE_IF_MINE, 1, key, me)
