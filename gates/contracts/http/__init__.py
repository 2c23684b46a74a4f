"""Routes and requests, in terms that all web frameworks share."""
