"""A form for any program's facts. It keeps no state on the server: each POST brings all that was typed."""
