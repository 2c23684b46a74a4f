def total(entries):
    raise NotImplementedError
