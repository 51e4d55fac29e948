"""What Redis holds: the requests that are in flight, and the leases of replays."""
