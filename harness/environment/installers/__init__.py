"""Works out how a tree's dependencies are installed: one module for each kind of project."""
