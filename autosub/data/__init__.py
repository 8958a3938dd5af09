"""Files become a cached, memory-mapped graph."""
