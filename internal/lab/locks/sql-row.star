# PostgreSQL frees the row when the transaction ends, or the connection does.
def acquire():
    sql("BEGIN")
    sql("SELECT FROM hongbao_locks WHERE key = $1 FOR UPDATE")

def release(hold):
    sql("COMMIT")
