"""The vocabulary of every other package: errors, JSON values, requests and responses, results, files and time."""
