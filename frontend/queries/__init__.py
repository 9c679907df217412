"""Filters, paging and exports that the pages and the API share."""
