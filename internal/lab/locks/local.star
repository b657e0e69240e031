# How a single server does it. Each replica has its own mutex, and its own copy of the fund.
def acquire():
    mutex.lock()

def release(hold):
    mutex.unlock()
