from sensors.logger import Logger


def test_flushing_empties_it(tmp_path):
    logger = Logger(tmp_path / "log")
    logger.record("roof", 1, 2.5)
    logger.flush()
    assert logger.pending == []
    assert b"roof" in (tmp_path / "log").read_bytes()
