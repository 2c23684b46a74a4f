def export(scores):
    raise NotImplementedError
