# No lock. The write goes through only if nobody has written since our read.
def acquire():
    pass

def guards(hold, fund):
    return [check(fund.path, fund.version)]

def release(hold):
    pass
