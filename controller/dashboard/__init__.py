"""`maestro dashboard`: a page of plain files, and the JSON behind it."""
