import json


def export(scores):
    ranked = sorted(scores.items(), key=lambda pair: -pair[1])
    return json.dumps([{"name": name, "points": points} for name, points in ranked])
