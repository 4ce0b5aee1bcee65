"""The cases. Each module registers its own when it is imported."""
