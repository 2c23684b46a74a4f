from durations import parse


def total(entries):
    hours, minutes = divmod(sum(map(parse, entries)), 60)
    return f"{hours}:{minutes:02d}"
