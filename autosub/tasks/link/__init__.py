"""Link prediction: rank the answers of (head, relation, ?)."""
