"""Works out which programs a shell command would start, and which rules match them."""
