"""What one request may ask for, and how much one worker takes on. The schema and docs/http.md state these."""

BODY_BYTES = 4_000_000
ROWS = 10_000  # in a batch of writes, or ids in a filter
USERS = 100  # in one request for lists
LIST_LENGTH = 1_000
OFFSET = 10_000
IN_FLIGHT = 256  # requests
QUEUE_SECONDS = 2.0  # once a job has waited this long for a thread, new ones are refused
