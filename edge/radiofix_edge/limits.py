"""The limits that several parts share. docs/limits.md says what happens past each."""

MAX_MESSAGE_BYTES = 1 << 20  # a geosubmit batch of some hundred scans fits
MAX_NESTING = 100  # levels of JSON; the servers' messages have under ten
MAX_READINGS = 4096  # a scan in a shopping centre hears a few hundred access points
MAX_NAME_LENGTH = 256  # characters
MAX_DEVICES = 20_000  # the one silent for longest is forgotten first, and starts afresh if it returns
WEAKEST_RSSI = -200  # dBm, excluded
MAX_MARK_SECONDS = 7 * 86_400
