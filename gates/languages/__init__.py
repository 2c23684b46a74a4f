"""One module or package for each language: its tools, its grammar and how it writes tests. `registry` lists them."""
