"""The network: everything that opens a client socket."""
