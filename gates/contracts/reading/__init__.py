"""Works out what expressions stand for by walking syntax trees. None of the project's code is ever run."""
