# Where `python examples/server.py` listens.
baseUrl: http://127.0.0.1:8000
wsUrl: ws://127.0.0.1:8000
username: ada
# A real environment would read a secret from the process, as in "{{env.NOTES_PASSWORD}}".
password: open-sesame
