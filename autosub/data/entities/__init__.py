"""What is known of entities besides their edges: labels, types, descriptions and vectors."""
