def where(comparisons):
    return " AND ".join(f"{each.field} {each.op} ?" for each in comparisons), [each.value for each in comparisons]
