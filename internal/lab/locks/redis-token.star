# The lock of Redis's own manual: the key and its lease in one call.
def acquire():
    while not redis("SET", key, me, "NX", "PX", lease):
        wait()

def release(hold):  # a Lua script, so that comparing and deleting are one step
    redis("EVAL", DELETE_IF_MINE, 1, key, me)
