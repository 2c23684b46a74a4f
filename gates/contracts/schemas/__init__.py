"""A contract's schema: its form, its versions, and how it is read from code and from OpenAPI."""
