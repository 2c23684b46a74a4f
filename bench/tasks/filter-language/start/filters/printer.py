def show(comparisons):
    return " and ".join(f"{each.field} {each.op} {each.value!r}" for each in comparisons)
