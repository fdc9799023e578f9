"""`--start`: the service under test, as a tree of processes that ends with the run."""
