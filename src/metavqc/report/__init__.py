"""Statistics, tables, figures and the page, made from stored runs."""
