# Every payer is let in at once.
def acquire():
    pass

def release(hold):
    pass
