"""YAML 1.2 on top of PyYAML: reading with positions, caching and writing."""
