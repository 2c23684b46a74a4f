"""One module or package for each built-in gate. `gates/pipeline.py` lists them."""
