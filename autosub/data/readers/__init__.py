"""The file formats and layouts that hold triples, and what their columns mean."""
