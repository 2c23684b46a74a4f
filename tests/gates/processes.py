from pathlib import Path


def alive(pid):
    """A process that has ended, and that nobody has waited for, does not count."""
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
